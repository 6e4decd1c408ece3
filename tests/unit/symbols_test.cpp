#include "fixtures.h"

#include "support/text.h"
#include "symbols/code_map.h"
#include "symbols/source_link.h"
#include "symbols/source_text.h"

#include "base/elf_note.h"
#include "os/files.h"
#include "symbols/elf_symbols.h"
#include <dlfcn.h>
#include <filesystem>
#include <fstream>

namespace clrscope::test {
namespace {

using namespace symbols;
using namespace std::string_view_literals;

using Names = std::vector<std::string>;
using Arguments = std::vector<RawArgument>;

RawArgument argument(const std::string& type, const Arguments& arguments = {}) {
    return {"T", {{type}, arguments, 0}};
}

RawArgument shared(const std::string& parameter) {
    return {parameter, {{"System.__Canon"}, {}, 0}};
}

RawArgument array_of(const RawArgument& element, uint32_t rank) {
    return {"T", {{}, {element}, rank}};
}

// Nested types are given as in IL: "Outer/Inner".
std::string name_of(std::string_view type, const std::string& method, const Arguments& of_type = {},
                    const Arguments& of_method = {}) {
    return csharp_name({{split(type, '/'), of_type, 0}, method, of_method});
}

TEST(CSharpName, OfAType) {
    const RawArgument list =
        argument("System.Collections.Generic.List`1", {argument("System.Int32")});
    EXPECT_EQ(csharp_name(list.type), "System.Collections.Generic.List<int>");
    EXPECT_EQ(csharp_name(array_of(array_of(argument("System.Byte"), 2), 1).type),
              "System.Byte[][,]");
    EXPECT_EQ(csharp_name(RawType{{"Shop.Cart", "<Save>d__3"}, {}, 0}), "Shop.Cart.<Save>d__3");
    EXPECT_EQ(csharp_name(RawType{}), "?");
}

TEST(CSharpName, PlainAndNestedTypes) {
    EXPECT_EQ(name_of("Shop.Cart", "Add"), "Shop.Cart.Add");
    EXPECT_EQ(name_of("Shop.Cart/Line/Note", "Add"), "Shop.Cart.Line.Note.Add");
    EXPECT_EQ(name_of("System.String", "Concat"), "System.String.Concat");
    EXPECT_EQ(name_of("<Module>", "Init"), "Init");
}

TEST(CSharpName, StartsWithItsNamespace) {
    const auto namespace_of = [](std::string_view type) {
        const RawMethod method{{split(type, '/'), {}, 0}, "Add", {}};
        return csharp_name(method).substr(0, namespace_length(method));
    };
    EXPECT_EQ(namespace_of("Shop.Sales.Cart`1/Line"), "Shop.Sales");
    EXPECT_EQ(namespace_of("Shop.<Cart.Old>F12AB__Line"), "Shop");
    EXPECT_EQ(namespace_of("Program/Line"), "");
}

TEST(CSharpName, Generics) {
    const RawArgument number = argument("System.Int32");
    const RawArgument list = argument("System.Collections.Generic.List`1", {number});
    EXPECT_EQ(name_of("Shop.Box`1", "Open", {number}), "Shop.Box<int>.Open");
    EXPECT_EQ(name_of("Shop.Box`1", "Map", {list}, {argument("Shop.Money"), number}),
              "Shop.Box<List<int>>.Map<Money, int>");
    EXPECT_EQ(name_of("Outer`1/Middle/Inner`2", "Run", {number, argument("System.Byte"), list}),
              "Outer<int>.Middle.Inner<byte, List<int>>.Run");
    EXPECT_EQ(name_of("Map`2", "Find"), "Map<T1, T2>.Find");
}

TEST(CSharpName, QualifiedTellsNamesakesApart) {
    const RawType list = argument("Lib.List`1", {array_of(argument("Sales.Item"), 1)}).type;
    EXPECT_EQ(csharp_name(list), "Lib.List<Item[]>");
    EXPECT_EQ(qualified_name(list), "Lib.List<Sales.Item[]>");
    EXPECT_EQ(qualified_name(argument("Shop.<Cart>F9A3C__Helper").type), "Shop.<Cart>Helper");
    EXPECT_EQ(qualified_name(argument("Lib.List`1", {argument("System.Int32")}).type), "");
}

TEST(CSharpName, SharedCodeShowsTheParameter) {
    EXPECT_EQ(name_of("Map`2", "Find", {shared("TKey"), argument("System.Int64")}),
              "Map<TKey, long>.Find");
    EXPECT_EQ(name_of("Sorter", "Sort", {}, {{"TItem", {}}, shared("")}), "Sorter.Sort<TItem, T>");
}

TEST(CSharpName, Arrays) {
    const RawArgument number = argument("System.Double");
    EXPECT_EQ(name_of("Box`1", "Open", {array_of(number, 1)}), "Box<double[]>.Open");
    EXPECT_EQ(name_of("Box`1", "Open", {array_of(number, 3)}), "Box<double[,,]>.Open");
    EXPECT_EQ(name_of("Box`1", "Open", {array_of(array_of(number, 1), 1)}), "Box<double[][]>.Open");
    EXPECT_EQ(name_of("Box`1", "Open", {array_of(array_of(number, 2), 1)}),
              "Box<double[][,]>.Open");
}

TEST(CSharpName, StateMachines) {
    EXPECT_EQ(name_of("Shop.Cart/<PayAsync>d__4", "MoveNext"), "Shop.Cart.PayAsync");
    EXPECT_EQ(name_of("Cart/<get_Lines>d__2", "MoveNext"), "Cart.Lines.get");
    EXPECT_EQ(name_of("Box`1/<Map>d__1`1", "MoveNext", {shared("T"), argument("System.Char")}),
              "Box<T>.Map<char>");
    EXPECT_EQ(name_of("Cart/<Walk>d__2", "System.IDisposable.Dispose"), "Cart.Walk.Dispose");
    EXPECT_EQ(name_of("Cart/<Walk>d__2",
                      "System.Collections.Generic.IEnumerator<System.Int32>.get_Current"),
              "Cart.Walk.Current.get");
    EXPECT_EQ(name_of("Cart/<Walk>d__2", ".ctor"), "Cart.Walk.new");
    EXPECT_EQ(name_of("Builder", "Start", {}, {{"T", {{"Shop.Cart", "<PayAsync>d__4"}, {}, 0}}}),
              "Builder.Start<Cart.PayAsync>");
}

TEST(CSharpName, Lambdas) {
    EXPECT_EQ(name_of("Cart/<>c", "<Total>b__3_1"), "Cart.Total.lambda#1");
    EXPECT_EQ(name_of("Cart/<>c__DisplayClass3_0", "<Total>b__12"), "Cart.Total.lambda#12");
    EXPECT_EQ(name_of("Cart", "<get_Sum>b__5_0"), "Cart.Sum.get.lambda#0");
    EXPECT_EQ(name_of("Cart/<>c", "<.ctor>b__0_0"), "Cart.Cart.lambda#0");
    EXPECT_EQ(name_of("Cart/<>c__2`1", "<Map>b__2_0", {argument("System.Int32")}),
              "Cart.Map.lambda#0<int>");
    EXPECT_EQ(name_of("Cart/<>c__DisplayClass3_0", ".ctor"), "Cart.closure");
}

TEST(CSharpName, AsyncLambdas) {
    EXPECT_EQ(name_of("Cart/<>c/<<Pay>b__3_1>d", "MoveNext"), "Cart.Pay.lambda#1");
    EXPECT_EQ(name_of("Cart/<>c__DisplayClass0_0/<<-ctor>b__0>d", "MoveNext"),
              "Cart.Cart.lambda#0");
}

TEST(CSharpName, LocalFunctions) {
    EXPECT_EQ(name_of("Cart", "<Total>g__Round|3_0"), "Cart.Total.Round");
    EXPECT_EQ(name_of("Cart/<>c__DisplayClass3_0", "<Total>g__add_tax|1"), "Cart.Total.add_tax");
    EXPECT_EQ(name_of("Cart/<<Pay>g__Retry|2_0>d", "MoveNext"), "Cart.Pay.Retry");
}

TEST(CSharpName, TopLevelStatements) {
    EXPECT_EQ(name_of("Program", "<Main>$"), "Program.Main");
    EXPECT_EQ(name_of("Program", "<Main>"), "Program.Main");
    EXPECT_EQ(name_of("Program/<<Main>$>d__0", "MoveNext"), "Program.Main");
    EXPECT_EQ(name_of("Program", "<<Main>$>g__Work|0_0"), "Program.Main.Work");
    EXPECT_EQ(name_of("Program/<>c/<<<Main>$>b__0_2>d", "MoveNext"), "Program.Main.lambda#2");
}

TEST(CSharpName, Constructors) {
    EXPECT_EQ(name_of("Shop.Cart", ".ctor"), "Shop.Cart.Cart");
    EXPECT_EQ(name_of("Shop.Cart/Line", ".cctor"), "Shop.Cart.Line.static Line");
    EXPECT_EQ(name_of("Box`1", ".ctor", {shared("T")}), "Box<T>.Box");
}

TEST(CSharpName, AccessorsAndOperators) {
    EXPECT_EQ(name_of("Cart", "set_Item"), "Cart.Item.set");
    EXPECT_EQ(name_of("Cart", "remove_Changed"), "Cart.Changed.remove");
    EXPECT_EQ(name_of("Cart", "settle_up"), "Cart.settle_up");
    EXPECT_EQ(name_of("Money", "op_Addition"), "Money.operator +");
    EXPECT_EQ(name_of("Money", "op_LessThanOrEqual"), "Money.operator <=");
    EXPECT_EQ(name_of("Money", "op_Other"), "Money.op_Other");
}

TEST(CSharpName, ExplicitImplementations) {
    EXPECT_EQ(name_of("Cart", "System.IDisposable.Dispose"), "Cart.System.IDisposable.Dispose");
    EXPECT_EQ(name_of("Cart", "Shop.ISized.get_Count"), "Cart.Shop.ISized.Count.get");
    EXPECT_EQ(name_of("Cart/<Shop-IPayer-PayAsync>d__1", "MoveNext"), "Cart.Shop.IPayer.PayAsync");
}

TEST(CSharpName, FileTypes) {
    EXPECT_EQ(name_of("Shop.<Cart>F9A3C__Helper", "Run"), "Shop.Helper.Run");
    EXPECT_EQ(name_of("<Cart>F9A3C__Helper`1", ".ctor", {shared("T")}), "Helper<T>.Helper");
}

TEST(CSharpName, TakesAnyMixOfTheCompilersPunctuation) {
    const Names pieces{"<", ">", "<>c", "b__", "g__", "d__", "F", "__",  "|",
                       "`", "1", ".",   "-",   "$",   "op_", "x", "get_"};
    const auto pick_name = [&] {
        std::string name;
        for (size_t count = pick(0, 6); count > 0; --count) {
            name += pieces[pick(0, pieces.size() - 1)];
        }
        return name;
    };
    for_all([&] {
        for (int round = 0; round < 5; ++round) {
            const RawArgument own = argument(pick_name());
            const RawMethod method{{{"Shop", pick_name(), pick_name()}, {own}, 0}, pick_name(), {}};
            EXPECT_TRUE(csharp_name(method).starts_with("Shop."));
        }
    });
}

TEST(MemberName, IsTheLastPartWithoutArguments) {
    EXPECT_EQ(member_name("Shop.Cart.Add"), "Add");
    EXPECT_EQ(member_name("Add"), "Add");
    EXPECT_EQ(member_name("Box<List<int>>.Map<Cart.Line>"), "Map");
    EXPECT_EQ(member_name("List<T>.Count.get"), "Count.get");
    EXPECT_EQ(member_name("Money.operator <"), "operator <");
}

using Calls = std::vector<std::pair<uint32_t, uint32_t>>;

Calls calls_in(const Data& il) {
    Calls calls;
    for (const IlStep& step : find_il_steps(il)) {
        if (step.names_method()) {
            calls.emplace_back(step.offset, step.token);
        }
    }
    return calls;
}

TEST(IlCalls, AreFoundWithTheirOffsets) {
    EXPECT_EQ(calls_in({0x02, 0x28, 1, 0, 0, 6, 0x6F, 2, 0, 0, 10, 0x73, 3, 0, 0, 10, 0x2A}),
              (Calls{{1, 0x06000001}, {6, 0x0A000002}, {11, 0x0A000003}}));
    EXPECT_EQ(calls_in({0x28, 1, 0, 0, 6, 0x28, 1, 0}), Calls{});
    EXPECT_EQ(calls_in({0x45, 0xFF, 0xFF, 0xFF, 0xFF, 0x28, 1, 0, 0, 6}), Calls{});
}

TEST(IlCalls, AreNotFoundInOperands) {
    // An opcode and the size of its operand: ldarg.s, ldc.i4, ldc.i8, ldc.r8, calli, br.s, br,
    // ldstr, throw, ldfld, ldlen, ldtoken, leave.s, ceq, ldftn, ldloc, constrained. and switch.
    const std::vector<std::pair<Data, size_t>> instructions{
        {{0x0E}, 1},       {{0x20}, 4},       {{0x21}, 8},
        {{0x23}, 8},       {{0x29}, 4},       {{0x2B}, 1},
        {{0x38}, 4},       {{0x72}, 4},       {{0x7A}, 0},
        {{0x7B}, 4},       {{0x8E}, 0},       {{0xD0}, 4},
        {{0xDE}, 1},       {{0xFE, 0x01}, 0}, {{0xFE, 0x06}, 4},
        {{0xFE, 0x0C}, 2}, {{0xFE, 0x16}, 4}, {{0x45, 3, 0, 0, 0}, 12}};
    for (const auto& [opcode, operand_size] : instructions) {
        Data il = opcode;
        il.resize(il.size() + operand_size, 0x28);
        const Calls expected{{static_cast<uint32_t>(il.size()), 0x06000001}};
        il.insert(il.end(), {0x28, 1, 0, 0, 6});
        EXPECT_EQ(calls_in(il), expected) << to_hex(opcode);
    }
}

StoredInlineNode stored_node(uint32_t call_il_offset, uint32_t child = 0, uint32_t sibling = 0) {
    return {std::make_shared<Method>(), call_il_offset, child, sibling};
}

TEST(InlineTree, GetsItsParentsFromTheLinks) {
    for_all([] {
        std::vector<StoredInlineNode> stored{stored_node(kNoIlOffset)};
        std::vector<uint32_t> parents{0};
        std::vector<uint32_t> path{0};
        for (auto index = 1U, last = pick<uint32_t>(0, 20); index <= last; ++index) {
            path.resize(pick(1, path.size()));
            parents.push_back(path.back());
            const uint32_t sibling = std::exchange(stored[path.back()].child, index);
            // Without IL to check it against, an offset of zero is not believed.
            stored.push_back(stored_node(pick<uint32_t>(1, 500), 0, sibling));
            path.push_back(index);
        }
        const std::vector<InlineNode> nodes = link_inline_tree(stored);
        ASSERT_EQ(nodes.size(), stored.size());
        for (size_t index = 0; index < nodes.size(); ++index) {
            EXPECT_EQ(nodes[index].method, stored[index].method);
            EXPECT_EQ(nodes[index].parent, parents[index]);
            EXPECT_EQ(nodes[index].call_il_offset, stored[index].call_il_offset);
        }
    });
}

TEST(InlineTree, IsATreeWhateverTheLinksSay) {
    for_all([] {
        std::vector<StoredInlineNode> stored(pick(1, 8));
        for (StoredInlineNode& node : stored) {
            node = stored_node(0, pick<uint32_t>(0, 9), pick<uint32_t>(0, 9));
        }
        const std::vector<InlineNode> nodes = link_inline_tree(stored);
        ASSERT_EQ(nodes.size(), stored.size());
        for (size_t index = 1; index < nodes.size(); ++index) {
            EXPECT_LT(nodes[index].parent, index);
        }
    });
}

TEST(InlineTree, GivesNoLineWhereItWouldHaveToGuess) {
    const auto nodes = link_inline_tree(
        {stored_node(0, 3), stored_node(5), stored_node(6), stored_node(0x7F001234)});
    ASSERT_EQ(nodes.size(), 4U);
    EXPECT_EQ(nodes[1].call_il_offset, 5U);
    EXPECT_EQ(nodes[2].parent, 0U);
    EXPECT_EQ(nodes[2].call_il_offset, kNoIlOffset);
    EXPECT_EQ(nodes[3].call_il_offset, kNoIlOffset);
}

TEST(SourceLink, TheLongestKeyThatFitsGivesTheAddress) {
    const std::string map = R"({"documents": {
        "C:\\src\\*": "https://a/*?raw", "C:\\src\\lib\\*": "https://b/*",
        "/one.cs": "https://c/1", "/local/*": "file:///*", "/odd/*": 7}})";
    EXPECT_EQ(source_link_address(map, R"(c:\SRC\app\A b#.cs)"), "https://a/app/A%20b%23.cs?raw");
    EXPECT_EQ(source_link_address(map, R"(C:\src\lib\B.cs)"), "https://b/B.cs");
    EXPECT_EQ(source_link_address(map, "/one.cs"), "https://c/1");
    for (const char* path : {"/one.csx", "/local/etc/passwd", "/odd/A.cs", ""}) {
        EXPECT_EQ(source_link_address(map, path), "") << path;
    }
    for (const char* broken : {"", "[]", "{", R"({"documents": 1})"}) {
        EXPECT_EQ(source_link_address(broken, "/one.cs"), "") << broken;
    }
}

class SourceTextTest : public testing::Test {
protected:
    // From sha256sum and sha1sum.
    static constexpr std::string_view kText = "// é😀\nclass A;\n";
    static constexpr const char* kSha256 =
        "de35cd5849b75556504208c063e9f1644a5b4b58a61dd2dfcb47c70fd5896715";
    static constexpr const char* kSha1 = "ce46584dd012a008a6ad8a4576566001367f96c2";
    static constexpr const char* kSha256WithMarkAndCrlf =
        "63c8e27f4fe2e454a38324bd4c433437dec58602fc66cbd4d2dc8567bec405a2";

    void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
    void TearDown() override { std::filesystem::remove_all(folder_); }

    std::string put(const std::string& name, std::string_view contents) const {
        const std::filesystem::path path = folder_ + "/" + name;
        std::filesystem::create_directories(path.parent_path());
        std::ofstream(path, std::ios::binary) << contents;
        return path;
    }

    SourceText find(const std::string& path, const char* checksum = kSha256) const {
        return find_source_text({path, checksum}, {folder_});
    }

    static void expect_found(SourceText text) {
        EXPECT_EQ(text.problem, "");
        std::erase(text.lines, "");
        EXPECT_EQ(text.lines, (Names{"// é😀", "class A;"}));
    }

private:
    std::string folder_ = testing::TempDir() + "clrscope-XXXXXX";
};

TEST_F(SourceTextTest, IsFoundAtItsOwnPathWithEitherChecksum) {
    const std::string path = put("A.cs", kText);
    expect_found(find_source_text({path, kSha256}, {}));
    expect_found(find_source_text({path, kSha1}, {}));
}

TEST_F(SourceTextTest, IsFoundByTheEndOfItsPath) {
    put("Shop/A.cs", "class Other;\n");
    put("A.cs", kText);
    expect_found(find("/_/src/Shop/A.cs"));
    expect_found(find(R"(C:\src\Shop\A.cs)"));
}

TEST_F(SourceTextTest, MayHaveOtherLineEndsAndEncodings) {
    const std::u16string wide = u"\uFEFF// é😀\r\nclass A;\r\n";
    std::string little;
    std::string big;
    for (const char16_t unit : wide) {
        little += {static_cast<char>(unit), static_cast<char>(unit >> 8U)};
        big += {static_cast<char>(unit >> 8U), static_cast<char>(unit)};
    }
    for (const std::string_view contents :
         {kText, "// é😀\r\nclass A;\r\n"sv, "\uFEFF// é😀\nclass A;\n"sv, "// é😀\nclass A;"sv,
          std::string_view(little), std::string_view(big)}) {
        SCOPED_TRACE(printable(contents));
        put("A.cs", contents);
        expect_found(find("/_/A.cs"));
        expect_found(find("/_/A.cs", kSha256WithMarkAndCrlf));
    }
}

TEST_F(SourceTextTest, IsRefusedIfChangedOrMissing) {
    put("A.cs", "\n" + std::string(kText));
    EXPECT_EQ(find("/_/A.cs").lines, Names{});
    EXPECT_PRED2(contains, find("/_/A.cs").problem, "has changed");
    EXPECT_PRED2(contains, find("/_/B.cs").problem, "not found");
}

// A code map with one assembly in memory, told of things as by an agent.
class Process {
public:
    Process() {
        wire::Message(out, wire::Type::Assembly)
            .numbers(1, wire::AssemblyKind::InMemory)
            .text("Shop.dll")
            .numbers(0, 0, 0);
    }

    // Of the type Shop.Cart.Line<int[]>.
    void method(uint64_t function, const std::string& name,
                wire::MethodKind kind = wire::MethodKind::Declared) {
        using wire::TypeForm;
        wire::Message(out, wire::Type::Method)
            .numbers(function, kind, 1, 0x06000000 + function, TypeForm::Named, 2)
            .text("Line`1")
            .text("Shop.Cart")
            .numbers(1)
            .text("T")
            .numbers(TypeForm::Array, 1, TypeForm::Named, 1)
            .text("System.Int32")
            .numbers(0)
            .text(name)
            .numbers(0, 0); // only a dynamic method has the second, the count of its callees
    }

    void code(Address start, uint64_t size, uint64_t function) {
        wire::Message(out, wire::Type::Code).numbers(start, size, function, 0, 0, 0, 0, 0);
    }

    // At 100: function 1, which inlines 2 at IL offset 7, which inlines 3 at IL offset 9.
    void inlined_code() {
        wire::Message(out, wire::Type::Code)
            .numbers(100, 40, 1, 0, 0)
            .numbers(3, 1, 0, 1, 0, 2, 7, 2, 0, 3, 9, 0, 0)
            .numbers(4, 30, 0, 12, 10, 1, 4, 20, 2, 5, 25, 0, kNoIlOffset)
            .numbers(0);
    }

    // Returns the change that the last message made.
    CodeMap::Change deliver() {
        CodeMap::Change change;
        Bytes stream = out.bytes();
        while (const auto message = wire::take_message(stream)) {
            ByteReader fields(message->fields);
            change = map.learn(message->type, fields);
            all_ok = all_ok && fields.ok();
        }
        out.clear();
        return change;
    }

    std::string name_at(Address address) { return map.resolve(address).frames.at(0).function.name; }

    // "method@IL offset" for each frame.
    Names frames_at(Address address) {
        Names names;
        for (const Frame& frame : map.resolve(address).frames) {
            names.push_back(member_name(frame.function.name) + "@" +
                            std::to_string(static_cast<int32_t>(frame.il_offset)));
        }
        return names;
    }

    ByteWriter out;
    SymbolStore store{SymbolSources{}};
    CodeMap map{store, {}, true};
    bool all_ok = true;
};

TEST(CodeMap, NamesEachKindOfCode) {
    Process process;
    process.method(1, "Add");
    process.method(2, "lambda_method1", wire::MethodKind::Dynamic);
    process.method(3, "IL_STUB_PInvoke", wire::MethodKind::Dynamic);
    for (uint64_t function = 1; function <= 4; ++function) {
        process.code(function * 100, 10, function);
    }
    wire::Message(process.out, wire::Type::Stub).numbers(500).text("jump");
    wire::Message(process.out, wire::Type::Library)
        .numbers(1000, 100, 900)
        .text("/nonexistent/libgone.so")
        .numbers(0);
    process.deliver();
    EXPECT_TRUE(process.all_ok);
    EXPECT_EQ(process.name_at(109), "Shop.Cart.Line<int[]>.Add");
    EXPECT_EQ(process.name_at(110), "[unknown]");
    EXPECT_EQ(process.name_at(200), "[dynamic] lambda_method1");
    EXPECT_EQ(process.name_at(300), "[stub] IL_STUB_PInvoke");
    EXPECT_EQ(process.name_at(400), "[unknown]");
    EXPECT_EQ(process.name_at(500), "[stub] jump");
    EXPECT_EQ(process.name_at(1020), "libgone.so!?");
    EXPECT_EQ(process.map.resolve(1020).offset, 120U);
}

TEST(CodeMap, GivesInlinedFramesOutermostFirst) {
    Process process;
    process.method(1, "A");
    process.method(2, "B");
    process.method(3, "C");
    process.inlined_code();
    EXPECT_EQ(process.deliver().inlinings.size(), 3U);
    EXPECT_EQ(process.frames_at(109), Names{"A@-2"});
    EXPECT_EQ(process.frames_at(110), (Names{"A@7", "B@4"}));
    EXPECT_EQ(process.frames_at(129), (Names{"A@7", "B@9", "C@5"}));
    EXPECT_EQ(process.frames_at(130), Names{"A@12"});
}

TEST(CodeMap, ARangeReplacesAllThatItOverlaps) {
    for_all([] {
        Process process;
        std::vector<uint64_t> owners(50);
        for (uint64_t function = 1, last = pick(1, 8); function <= last; ++function) {
            const Address start = pick(0, 39);
            const uint64_t size = pick(1, 10);
            process.method(function, "M" + std::to_string(function));
            process.code(start, size, function);
            const CodeMap::Change change = process.deliver();

            const std::vector<uint64_t> before = owners;
            for (Address at = start; at < start + size; ++at) {
                std::ranges::replace(owners, before[at], uint64_t{0});
            }
            std::ranges::fill(std::span(owners).subspan(start, size), function);
            for (Address at = 0; at < owners.size(); ++at) {
                ASSERT_EQ(change.start <= at && at < change.end, owners[at] != before[at]) << at;
            }
        }
        for (Address at = 0; at < owners.size(); ++at) {
            ASSERT_EQ(member_name(process.name_at(at)),
                      owners[at] == 0 ? "[unknown]" : "M" + std::to_string(owners[at]));
        }
    });
}

TEST(CodeMap, RefusesAStatementOfAMissingNode) {
    Process process;
    process.method(1, "A");
    wire::Message(process.out, wire::Type::Code).numbers(100, 40, 1, 0, 0, 0, 1, 0, 0, 0, 0);
    process.deliver();
    EXPECT_FALSE(process.all_ok);
    EXPECT_EQ(process.name_at(100), "[unknown]");
}

TEST(CodeMap, RefusesEndlesslyNestedTypes) {
    Process process;
    {
        wire::Message message(process.out, wire::Type::Method);
        message.numbers(1, wire::MethodKind::Declared, 1, 0);
        for (int depth = 0; depth < 1000; ++depth) {
            message.numbers(wire::TypeForm::Array, 1);
        }
        message.numbers(wire::TypeForm::Unknown).text("Add").numbers(0);
    }
    process.deliver();
    EXPECT_FALSE(process.all_ok);
}

TEST(CodeMap, GivesAFrameForEveryAddressAfterDamagedMessages) {
    for_all([] {
        Process process;
        process.method(1, "A");
        process.inlined_code();
        Bytes stream = process.out.bytes();
        while (const auto message = wire::take_message(stream)) {
            const Data bad = damaged(data_of(message->fields));
            ByteReader fields(bad);
            process.map.learn(message->type, fields);
        }
        const Data noise = pick_bytes(12);
        ByteReader fields(noise);
        process.map.learn(pick<wire::Type>(49, 54), fields);
        for (Address at = 0; at < 200; at += 5) {
            ASSERT_FALSE(process.map.resolve(at).frames.empty());
        }
    });
}

TEST(Names, FSharpClosuresAreNamedAfterTheirFunction) {
    EXPECT_EQ(name_of("App.Orders/load@12-3", "Invoke"), "App.Orders.load.lambda@12");
    EXPECT_EQ(name_of("App.Orders/load@12", ".ctor"), "App.Orders.load.closure@12");
    EXPECT_EQ(name_of("App.Orders/save@40", "MoveNext"), "App.Orders.save");
    EXPECT_EQ(name_of("App.Orders/lines@7-1", "GenerateNext"), "App.Orders.lines");
    EXPECT_EQ(name_of("App.Orders/Mail@Home", "Invoke"), "App.Orders.Mail@Home.Invoke");
}

TEST(ElfSymbols, NameTheVariantOfAFunctionThatTheLoaderHasChosen) {
    void* chosen = dlsym(dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD), "memset");
    Dl_info library{};
    ASSERT_NE(dladdr(chosen, &library), 0);
    const Fd file = os::open_regular_file(library.dli_fname);
    const std::string start = os::read_all(file, size_t{64} << 20U).value_or("");
    const size_t note = start.find(std::string("\3\0\0\0GNU\0", 8));
    ElfSymbols symbols;
    ASSERT_TRUE(symbols.add_file(file, to_hex(find_build_id(bytes_of(start).subspan(note - 8)))));
    EXPECT_EQ(symbols.name_at(address_of(chosen) - address_of(library.dli_fbase) + 8), "memset");
}

TEST(Names, ALongNameKeepsItsMethod) {
    const std::string name = "Db.Store<Key<Span<byte>>, Value<int>>.Read<Input>";
    EXPECT_EQ(shortened(name, name.size()), name);
    EXPECT_EQ(shortened(name, name.size() - 1), "Db.Store<Key<Span<…>>, Value<int>>.Read<Input>");
    EXPECT_EQ(shortened(name, 42), "Db.Store<Key<…>, Value<…>>.Read<Input>");
    EXPECT_EQ(shortened(name, 30), "Db.Store<…>.Read<…>");
    EXPECT_EQ(shortened(name, 15), "…>.Read<…>");
    EXPECT_EQ(shortened("Db.Key<Span<byte>>.operator <", 24), "Db.Key<…>.operator <");
}

} // namespace
} // namespace clrscope::test
