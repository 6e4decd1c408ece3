#include "fixtures.h"

#include "clr/thread_context.h"
#include "formats/minidump_writer.h"

#include <fcntl.h>

namespace clrscope::test {

namespace {

constexpr Address kBase = 0x7FF0'0000'0000;

formats::MinidumpContents pick_contents(size_t memory_size) {
    formats::MinidumpContents contents;
    contents.pid = pick<uint32_t>(1, UINT32_MAX);
    for (uint32_t id = 4, end = 4 * pick<uint32_t>(1, 5); id <= end; id += 4) {
        os::ThreadRegisters& thread = contents.threads.emplace_back();
        thread.os_id = id;
        thread.name = fmt::format("wörker {}", id);
        thread.block = pick_bits();
        clr::dac::X64Context context{};
        context.instruction = pick_bits();
        thread.registers = clr::dac::registers_in(context);
    }
    contents.modules.push_back({kBase, kBase + 4096, 0, "C:/Ünï/App.exe"});
    for (size_t at = 0; at < memory_size;) {
        const size_t end = pick(at + 1, memory_size);
        contents.memory.emplace_back(kBase + at, kBase + end);
        at = end + pick(1, 8);
    }
    return contents;
}

} // namespace

TEST(MinidumpWriter, WhatIsWrittenIsRead) {
    for_all([] {
        const Data bytes = pick_bytes(200);
        SpanMemory process(bytes, kBase);
        const formats::MinidumpContents contents = pick_contents(bytes.size());
        std::string whole = formats::minidump_outline(contents, process);
        for (const auto& [start, end] : contents.memory) {
            whole += text_of(Bytes(bytes).subspan(start - kBase, end - start));
        }
        const MemoryFile file(bytes_of(whole));
        formats::Minidump dump(Fd(fcntl(file.fd(), F_DUPFD_CLOEXEC, 0)), "test");
        EXPECT_EQ(dump.pid, contents.pid);
        EXPECT_TRUE(dump.has_full_memory);
        EXPECT_NE(dump.module_named("app.exe"), nullptr);
        ASSERT_EQ(dump.threads.size(), contents.threads.size());
        for (size_t index = 0; index < dump.threads.size(); ++index) {
            const auto facts = [](const os::ThreadRegisters& thread) {
                return std::tuple(thread.os_id, clr::dac::context_of(thread.registers).instruction);
            };
            EXPECT_EQ(facts(dump.threads[index]), facts(contents.threads[index]));
            EXPECT_EQ(dump.threads[index].name, contents.threads[index].name);
        }
        for (const auto& [start, end] : contents.memory) {
            Data read(end - start + 1);
            read.resize(dump.read_some(start, read));
            EXPECT_EQ(read, data_of(Bytes(bytes).subspan(start - kBase, end - start)));
        }
    });
}

} // namespace clrscope::test
