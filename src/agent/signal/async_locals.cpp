#include "agent/signal/async_locals.h"

namespace clrscope::agent {
namespace {

constexpr size_t kWord = sizeof(Address);

// A small map starts with a key. A large one whose class is not learnt yet starts with an array,
// and gives zero.
size_t size_of_small_map(ObjectReader& objects, Address map) {
    return objects.is_array(objects.at(map, kWord)) ? 0 : objects.size_of(map);
}

// Any other object is passed over.
bool add_if_scope(ObjectReader& objects, Address value, Context& context) {
    constexpr size_t kPiece = 128;
    if (objects.text(value, wire::kScopeMark.size()) != wire::kScopeMark) {
        return true;
    }
    const size_t length = objects.at<uint32_t>(value, clr::layout::kLength);
    for (size_t at = wire::kScopeMark.size(); at < length; at += kPiece) {
        const size_t count = std::min(kPiece, length - at);
        const uint8_t* bytes = objects.window().find(
            value + clr::layout::kCharacters + at * sizeof(char16_t), count * sizeof(char16_t));
        if (bytes == nullptr || count > context.scope.size() - context.head.scope) {
            return false;
        }
        std::memcpy(&context.scope[context.head.scope], bytes, count * sizeof(char16_t));
        context.head.scope += static_cast<uint32_t>(count);
    }
    return true;
}

} // namespace

std::optional<AsyncLocals> async_locals_of(ObjectReader& objects, Address execution_context) {
    constexpr size_t kLargestMap = 4096;
    // Its map is mostly made just before it.
    constexpr size_t kBefore = 128;
    if (execution_context % kSmallestPage >= kBefore) {
        objects.window().find(execution_context - kBefore, 2 * kBefore);
    }
    const Address map = objects.field(execution_context, Field::Locals);
    if (map == 0) {
        return AsyncLocals{};
    }
    const Shape& shape = objects.shape_of(map);
    const bool is_dictionary = shape.role == Role::DictionaryOfLocals;
    const Address array = is_dictionary ? objects.at(map, shape.own)
                          : shape.role == Role::ManyLocals
                              ? objects.field(map, Field::ManyLocalsArray)
                              : 0;
    const size_t small_size = array == 0 ? size_of_small_map(objects, map) : 0;
    if (array == 0 && small_size == 0) {
        return std::nullopt;
    }
    const size_t entry = (is_dictionary ? 3 : 2) * kWord;
    const size_t size = array != 0 ? entry * objects.at<uint32_t>(array, clr::layout::kLength)
                                   : small_size - 2 * kWord;
    return AsyncLocals{array != 0 ? array + clr::layout::kItems : map + kWord,
                       std::min(size, kLargestMap) / entry, entry, size <= kLargestMap};
}

bool read_scope(ObjectReader& objects, Address execution_context, Context& context) {
    context.head.scope = 0;
    if (execution_context != 0 && !objects.source().shapes.knows(Role::ExecutionContext)) {
        objects.shape_of(execution_context); // has it learnt soon
        return false;
    }
    const auto locals = async_locals_of(objects, execution_context);
    if (!locals || !locals->is_whole) {
        return false;
    }
    std::array<Address, 8> batch{};
    for (size_t first = 0; first < locals->count; first += batch.size()) {
        const auto values = std::span(batch).first(std::min(batch.size(), locals->count - first));
        for (size_t index = 0; index < values.size(); ++index) {
            values[index] = objects.window().get(locals->value_place(first + index));
        }
        objects.window().expect(values);
        for (const Address value : values) {
            if (!add_if_scope(objects, value, context)) {
                return false;
            }
        }
    }
    return true;
}

} // namespace clrscope::agent
