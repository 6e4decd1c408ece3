"""Projects outside the checkout, as a user makes them from the manual."""
import re
import subprocess

from harness import ROOT, environment


def example(page, name):
    """The code block of the manual that has this name in it."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M)
    [block] = [each for each in blocks if name in each]
    return block


def line_with(text, part):
    [number] = [number for number, line in enumerate(text.splitlines(), 1) if part in line]
    return number


class Project:
    def __init__(self, folder, template):
        self.folder = folder
        folder.mkdir(parents=True)
        # Each build of the packages has the same version, so NuGet must not keep them.
        self.environment = environment(NUGET_PACKAGES=folder.parent / ".nuget", MSBUILDDISABLENODEREUSE=1,
                                       UseSharedCompilation="false", NuGetAudit="false")
        self.dotnet("new", template, "--no-restore")

    def dotnet(self, *words, status=0):
        done = subprocess.run(["dotnet", *map(str, words)], cwd=self.folder, env=self.environment, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=900)
        assert done.returncode == status, done.stdout
        return done.stdout

    def find_packages_in(self, packages):
        config = example("install.md", "packageSources").replace("FOLDER", str(packages))
        (self.folder / "nuget.config").write_text(config)

    def add(self, package, packages):
        self.find_packages_in(packages)
        self.dotnet("add", "package", package)
