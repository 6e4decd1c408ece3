#pragma once

// The entries of the class library's collections, in the order in which a program enumerates them.
// `Place` is heap::Place: this is never instantiated inside the target.

#include "clr/bcl/reflection.h"

#include <map>
#include <optional>

namespace clrscope::clr::bcl {

template <class Place> class Entries {
public:
    struct Entry {
        Place key; // of a dictionary
        Place value;
    };

    Entries(const Place& place, size_t most) : most_(most) { is_collection = read(place); }

    bool is_collection = false;
    // Where numbers cannot be read it is not known, and the entries are those that hold a
    // reference.
    std::optional<uint64_t> count;
    std::vector<Entry> first;
    bool has_more = false;

private:
    using Number = std::optional<int64_t>;
    using Reader = void (Entries::*)(const Place&);

    // In a damaged heap, links can go round in a circle.
    static constexpr size_t kMostLinks = 100'000;
    static constexpr size_t kDeepest = 128;

    static const std::map<std::string_view, Reader>& readers() {
        static const std::map<std::string_view, Reader> kReaders{
            {"System.ArraySegment", &Entries::segment},
            {"System.Collections.ArrayList", &Entries::list},
            {"System.Collections.Concurrent.ConcurrentBag", &Entries::concurrent_bag},
            {"System.Collections.Concurrent.ConcurrentDictionary", &Entries::concurrent_dictionary},
            {"System.Collections.Concurrent.ConcurrentQueue", &Entries::concurrent_queue},
            {"System.Collections.Concurrent.ConcurrentStack", &Entries::concurrent_stack},
            {"System.Collections.Concurrent.SingleProducerSingleConsumerQueue",
             &Entries::queue_of_one_reader},
            {"System.Collections.Frozen.FrozenDictionary", &Entries::frozen_dictionary},
            {"System.Collections.Frozen.FrozenSet", &Entries::frozen_set},
            {"System.Collections.Generic.Deque", &Entries::queue},
            {"System.Collections.Generic.Dictionary", &Entries::dictionary},
            {"System.Collections.Generic.HashSet", &Entries::hash_set},
            {"System.Collections.Generic.LinkedList", &Entries::linked_list},
            {"System.Collections.Generic.List", &Entries::list},
            {"System.Collections.Generic.OrderedDictionary", &Entries::ordered_dictionary},
            {"System.Collections.Generic.PriorityQueue", &Entries::priority_queue},
            {"System.Collections.Generic.Queue", &Entries::queue},
            {"System.Collections.Generic.SortedDictionary", &Entries::sorted_dictionary},
            {"System.Collections.Generic.SortedList", &Entries::sorted_list},
            {"System.Collections.Generic.SortedSet", &Entries::sorted_set},
            {"System.Collections.Generic.Stack", &Entries::stack},
            {"System.Collections.Hashtable", &Entries::hashtable},
            {"System.Collections.Immutable.ImmutableDictionary", &Entries::immutable_dictionary},
            {"System.Collections.Immutable.ImmutableHashSet", &Entries::immutable_hash_set},
            {"System.Collections.Immutable.ImmutableList", &Entries::immutable_list},
            {"System.Collections.Immutable.ImmutableQueue", &Entries::immutable_queue},
            {"System.Collections.Immutable.ImmutableSortedDictionary",
             &Entries::immutable_sorted_dictionary},
            {"System.Collections.Immutable.ImmutableSortedSet", &Entries::immutable_list},
            {"System.Collections.Immutable.ImmutableStack", &Entries::immutable_stack},
            {"System.Collections.Queue", &Entries::queue},
            {"System.Collections.SortedList", &Entries::sorted_list},
            {"System.Collections.Stack", &Entries::stack},
            {"System.Delegate", &Entries::handlers},
            {"System.Memory", &Entries::memory},
            {"System.ReadOnlyMemory", &Entries::memory}};
        return kReaders;
    }

    // These keep their items in another collection.
    static std::string_view inner_field_of(std::string_view type) {
        static const std::map<std::string_view, std::string_view> kInnerFields{
            {"System.Collections.Concurrent.BlockingCollection", "_collection"},
            {"System.Collections.Immutable.ImmutableArray", "array"},
            {"System.Collections.ObjectModel.Collection", "items"},
            {"System.Collections.ObjectModel.ReadOnlyCollection", "list"},
            {"System.Collections.ObjectModel.ReadOnlyDictionary", "m_dictionary"},
            {"System.Collections.ObjectModel.ReadOnlySet", "_set"},
            {"System.Threading.Channels.Channel", "_items"}};
        const auto found = kInnerFields.find(type);
        return found != kInnerFields.end() ? found->second : "";
    }

    bool read(const Place& place, size_t depth = 0) {
        if (place.is_array()) {
            slice(place, 0, static_cast<int64_t>(place.length()));
            return true;
        }
        for (const std::string& type : place.lineage()) {
            if (const auto found = readers().find(type); found != readers().end()) {
                (this->*found->second)(place);
                return applies_;
            }
            if (const std::string_view inner = inner_field_of(type); !inner.empty()) {
                return depth < kDeepest && read(place[inner], depth + 1);
            }
        }
        return read_by_fields(place);
    }

    // A class that is derived from one of these two is known without the names of its bases.
    bool read_by_fields(const Place& place) {
        const bool is_list = place.has("_items") && place.has("_size");
        const bool is_dictionary = place.has("_entries") && place.has("_keys");
        if (!place.has("_version") || !(is_list || is_dictionary)) {
            return false;
        }
        (this->*(is_list ? &Entries::list : &Entries::dictionary))(place);
        return true;
    }

    void set_count(Number number) {
        count = number ? std::optional<uint64_t>(std::max<int64_t>(*number, 0)) : std::nullopt;
    }

    void add(const Place& value, const Place& key = {}) {
        has_more = has_more || first.size() == most_;
        if (!has_more) {
            first.push_back({key, value});
        }
    }

    void add_pair(const Place& pair) { add(pair[kEntryValue], pair[kEntryKey]); }

    // The items of a ring from `start` on, or without numbers all that hold a reference.
    void each_in(const Place& array, Number start, Number used, const auto& visit) {
        const uint64_t room = array.length();
        const bool is_known = start && used;
        const uint64_t end =
            is_known ? std::min(static_cast<uint64_t>(std::max<int64_t>(*used, 0)), room) : room;
        for (uint64_t at = 0; at < end && !has_more; ++at) {
            const Place item = array.item((static_cast<uint64_t>(start.value_or(0)) + at) % room);
            if (is_known || item.holds_reference()) {
                visit(item);
            }
        }
    }

    void slice(const Place& array, Number start, Number used) {
        set_count(used);
        each_in(array, start, used, [&](const Place& item) { add(item); });
    }

    // Returns their number, unless there are too many to count.
    Number each_link(Place node, std::string_view next, const auto& visit) {
        int64_t links = 0;
        for (; node && links < int64_t{kMostLinks}; node = node[next], ++links) {
            visit(node);
        }
        return node ? Number() : links;
    }

    void in_order(const Place& node, std::string_view left, std::string_view right,
                  const auto& visit, size_t depth = 0) {
        if (node && !has_more && depth < kDeepest && ++links_ < 4 * most_ + kMostLinks) {
            in_order(node[left], left, right, visit, depth + 1);
            visit(node);
            in_order(node[right], left, right, visit, depth + 1);
        }
    }

    // Its leaves are empty nodes.
    void in_immutable_tree(const Place& root, const auto& visit) {
        in_order(root, "_left", "_right", [&](const Place& node) {
            if (node["_left"]) {
                visit(node);
            }
        });
    }

    void in_parallel_arrays(const Place& keys, const Place& values, Number used) {
        set_count(used);
        const uint64_t end = std::min(count.value_or(UINT64_MAX), values.length());
        for (uint64_t at = 0; at < end && !has_more; ++at) {
            if (used || keys.item(at).holds_reference() || values.item(at).holds_reference()) {
                add(values.item(at), keys.item(at));
            }
        }
    }

    // A free entry's link is below -1.
    void in_hash_table(const Place& table, std::string_view link, const auto& visit) {
        const Number used = table["_count"].number();
        set_count(used ? *used - table["_freeCount"].number().value_or(0) : used);
        each_in(table[kDictionaryEntries], 0, used, [&](const Place& entry) {
            if (entry[link].number().value_or(0) >= -1) {
                visit(entry);
            }
        });
    }

    void in_immutable_buckets(const Place& table, const auto& visit) {
        set_count(table["_count"].number());
        in_immutable_tree(table["_root"], [&](const Place& node) {
            visit(node["_value"]["_firstValue"]);
            in_immutable_tree(node["_value"]["_additionalElements"],
                              [&](const Place& more) { visit(more["_key"]); });
        });
    }

    void add_to_count(Number more) {
        count = count && more ? std::optional(*count + static_cast<uint64_t>(*more)) : std::nullopt;
    }

    static Number distance(Number from, Number to, uint64_t modulus) {
        return from && to && modulus != 0 ? Number(static_cast<uint32_t>(*to - *from) % modulus)
                                          : Number();
    }

    void list(const Place& it) { slice(it[kListItems], 0, it["_size"].number()); }
    void queue(const Place& it) { slice(it["_array"], it["_head"].number(), it["_size"].number()); }
    void priority_queue(const Place& it) { slice(it["_nodes"], 0, it["_size"].number()); }
    void segment(const Place& it) {
        slice(it["_array"], it["_offset"].number(), it["_count"].number());
    }

    // The top bit of the index tells that the array is pinned.
    void memory(const Place& it) {
        const Number index = it["_index"].number();
        applies_ = it["_object"].is_array() || it["_object"].is_null();
        slice(it["_object"], index ? *index & INT32_MAX : index, it["_length"].number());
    }

    void stack(const Place& it) {
        const Place array = it["_array"];
        set_count(it["_size"].number());
        for (uint64_t at = std::min(count.value_or(UINT64_MAX), array.length());
             at-- > 0 && !has_more;) {
            if (count || array.item(at).holds_reference()) {
                add(array.item(at));
            }
        }
    }

    // The field also holds other things than handlers, and the array may have more of them.
    void handlers(const Place& it) {
        const Place all = first_of(it, kDelegateHandlers);
        applies_ = all.is_array();
        const Number used = first_of(it, kDelegateHandlerCounts).number();
        set_count(used);
        // From .NET 11 on, each is wrapped in a struct.
        each_in(all, 0, used, [&](const Place& item) {
            add(item.address() == 0 && item ? item["Value"] : item);
        });
    }

    void dictionary(const Place& it) {
        in_hash_table(it, "next", [&](const Place& entry) { add_pair(entry); });
    }
    void hash_set(const Place& it) {
        in_hash_table(it, "Next", [&](const Place& entry) { add(entry["Value"]); });
    }
    void ordered_dictionary(const Place& it) {
        in_hash_table(it, "Next", [&](const Place& entry) { add(entry["Value"], entry["Key"]); });
    }

    // The key of a removed entry is the array itself.
    void hashtable(const Place& it) {
        const Place buckets = it["_buckets"];
        set_count(it["_count"].number());
        for (uint64_t at = buckets.length(); at-- > 0 && !has_more;) {
            if (const Place key = buckets.item(at)["key"];
                key && key.address() != buckets.address()) {
                add(buckets.item(at)["val"], key);
            }
        }
    }

    void linked_list(const Place& it) {
        set_count(it["count"].number());
        const Place head = it["head"];
        for (Place node = head; node && !has_more; node = node["next"]) {
            add(node["item"]);
            if (node["next"].address() == head.address()) {
                break;
            }
        }
    }

    void sorted_list(const Place& it) {
        in_parallel_arrays(it["keys"], it["values"], it["_size"].number());
    }
    void sorted_set(const Place& it) {
        set_count(it["count"].number());
        in_order(it["root"], "Left", "Right", [&](const Place& node) { add(node["Item"]); });
    }
    void sorted_dictionary(const Place& it) {
        set_count(it["_set"]["count"].number());
        in_order(it["_set"]["root"], "Left", "Right",
                 [&](const Place& node) { add_pair(node["Item"]); });
    }

    void concurrent_dictionary(const Place& it) {
        const Place counts = it["_tables"]["_countPerLock"];
        count = 0;
        for (uint64_t at = 0; at < std::min<uint64_t>(counts.length(), kMostLinks); ++at) {
            add_to_count(counts.item(at).number());
        }
        each_in(it["_tables"]["_buckets"], {}, {}, [&](const Place& bucket) {
            each_link(bucket["_node"], "_next",
                      [&](const Place& node) { add(node["_value"], node["_key"]); });
        });
    }

    // To close a segment, twice its length is added to its tail.
    void concurrent_queue(const Place& it) {
        count = 0;
        each_link(it["_head"], "_nextSegment", [&](const Place& part) {
            const Number head = part["_headAndTail"]["Head"].number();
            const Number used =
                distance(head, part["_headAndTail"]["Tail"].number(), 2 * part["_slots"].length());
            add_to_count(used);
            each_in(part["_slots"], head, used, [&](const Place& slot) { add(slot["Item"]); });
        });
    }

    void queue_of_one_reader(const Place& it) {
        count = 0;
        each_link(it["_head"], "_next", [&](const Place& part) {
            const Number head = part["_state"]["_first"].number();
            const Number used =
                distance(head, part["_state"]["_last"].number(), part["_array"].length());
            add_to_count(used);
            each_in(part["_array"], head, used, [&](const Place& item) { add(item); });
        });
    }

    void concurrent_stack(const Place& it) {
        set_count(each_link(it["_head"], "_next", [&](const Place& node) { add(node["_value"]); }));
    }

    void concurrent_bag(const Place& it) {
        count = 0;
        each_link(it["_workStealingQueues"], "_nextQueue", [&](const Place& part) {
            const Place array = part["_array"];
            const Number tail = part["_tailIndex"].number();
            const Number used = distance(part["_headIndex"].number(), tail, 2 * array.length());
            add_to_count(used);
            for (int64_t back = 1; tail && used && back <= *used && !has_more; ++back) {
                add(array.item(static_cast<uint64_t>(*tail - back) % array.length()));
            }
            if (!used) {
                each_in(array, {}, {}, [&](const Place& item) { add(item); });
            }
        });
    }

    void immutable_list(const Place& it) {
        set_count(it["_root"]["_count"].number());
        in_immutable_tree(it["_root"], [&](const Place& node) { add(node["_key"]); });
    }
    void immutable_sorted_dictionary(const Place& it) {
        set_count(it["_count"].number());
        in_immutable_tree(it["_root"],
                          [&](const Place& node) { add(node["_value"], node["_key"]); });
    }
    void immutable_dictionary(const Place& it) {
        in_immutable_buckets(it, [&](const Place& pair) { add_pair(pair); });
    }
    void immutable_hash_set(const Place& it) {
        in_immutable_buckets(it, [&](const Place& item) { add(item); });
    }

    // It ends with an empty stack.
    std::vector<Place> items_of_immutable_stack(const Place& top) {
        std::vector<Place> items;
        const Number links = each_link(top, "_tail", [&](const Place& node) {
            if (node["_tail"]) {
                items.push_back(node["_head"]);
            }
        });
        add_to_count(links ? Number(items.size()) : links);
        return items;
    }
    void immutable_stack(const Place& it) {
        count = 0;
        for (const Place& item : items_of_immutable_stack(it)) {
            add(item);
        }
    }
    void immutable_queue(const Place& it) {
        immutable_stack(it["_forwards"]);
        const std::vector<Place> last = items_of_immutable_stack(it["_backwards"]);
        std::for_each(last.rbegin(), last.rend(), [&](const Place& item) { add(item); });
    }

    // Keys that are integers are their own hash codes.
    void frozen_dictionary(const Place& it) {
        in_parallel_arrays(it.has("_keys") ? it["_keys"] : it["_hashTable"]["HashCodes"],
                           it["_values"], static_cast<int64_t>(it["_values"].length()));
    }
    void frozen_set(const Place& it) {
        const Place items = it.has("_items") ? it["_items"] : it["_hashTable"]["HashCodes"];
        slice(items, 0, static_cast<int64_t>(items.length()));
    }

    size_t most_;
    size_t links_ = 0;
    bool applies_ = true;
};

} // namespace clrscope::clr::bcl
