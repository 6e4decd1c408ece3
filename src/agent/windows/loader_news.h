#pragma once

namespace clrscope::agent {

// From DllMain, under the loader's lock.
void note_thread_start();
void note_thread_end();
void note_process_end();

} // namespace clrscope::agent
