"""scripts/check_layout.py finds a fact that has left its home."""
import pytest
from check_layout import violations


@pytest.mark.parametrize("code, home", [
    ("return runtime.version().major >= 9;", "clr/"),
    ("return 11 == version.major;", "clr/"),
    ("return std::strtoul(process.runtime.c_str(), nullptr, 10) < 9;", "clr/"),
    ('heap.follow(timer, "_timerCallback");', "clr/bcl/"),
    ('read(task, "m_stateFlags");', "clr/bcl/"),
    ('name == "<>1__state"', "clr/"),
    ('pool["workItems"]', "clr/bcl/"),
    ('type.is("System.Threading.TimerQueueTimer")', "clr/bcl/"),
    ("clr::ComPointer(sos).call(17, thread, &data);", "runtime/dac/"),
    ('read_file("/proc/self/maps");', "os/linux/"),
])
def test_a_fact_is_refused_outside_its_home(code, home):
    assert list(violations("inspect/dump/pool.cpp", code))
    assert not list(violations(home + "any.h", code))


@pytest.mark.parametrize("code", [
    'type.is("System.String")',
    "message.numbers(version->major, version.minor);",
    '// "m_stateFlags" has changed where major >= 9.',
])
def test_public_names_and_comments_pass(code):
    assert not list(violations("inspect/dump/pool.cpp", code))
