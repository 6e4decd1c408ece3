import { showApp } from "./App";

showApp(() => true);
