#include "formats/gcdump.h"
#include "formats/gcdump_file.h"
#include "support/error.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::formats {
namespace {

using namespace heap;

// The type of a node that others refer to, but that was never described.
constexpr std::string_view kUndefined = "UNDEFINED";
constexpr std::string_view kStaticPrefix = "[static var ";

// Large objects have a type for each power of ten: "System.Byte[] (Bytes > 10K)".
std::string plain_type_name(const std::string& name) {
    return name.substr(0, name.ends_with(')') ? name.rfind(" (Bytes > ") : name.size());
}

// dotnet-gcdump puts the type of a static field's value where that of its owner would be.
void drop_type_of_value(std::string& field, const std::string& type) {
    if (const std::string prefix = plain_type_name(type) + "."; field.starts_with(prefix)) {
        field.erase(0, prefix.size());
    }
}

class Converter {
public:
    explicit Converter(gcdump::File file)
        : file_(std::move(file)), is_group_(file_.offsets.size()),
          objects_(file_.offsets.size(), kNoObject) {}

    Heap convert() {
        heap_.origin = {Source::Gcdump, file_.pid, file_.program, "", file_.time};
        heap_.smallest_object = 0;
        find_roots();
        order_objects();
        add_objects();
        add_edges();
        for (Root& root : heap_.roots) {
            root.object = objects_[root.object];
        }
        std::erase_if(heap_.roots, [](const Root& root) { return root.object == kNoObject; });
        std::ranges::stable_sort(heap_.roots, {}, &Root::kind);
        add_gaps();
        return std::move(heap_);
    }

private:
    Root root_under(Root parent, const std::string& name) {
        std::string text;
        if (name.starts_with(kStaticPrefix) && name.ends_with(']')) {
            text = name.substr(kStaticPrefix.size(), name.size() - kStaticPrefix.size() - 1);
            parent.kind = parent.kind == RootKind::ThreadStatic ? parent.kind : RootKind::Static;
        } else if (contains(name, "static vars")) {
            parent.kind = contains(name, "thread") ? RootKind::ThreadStatic : RootKind::Static;
            text = "field";
        } else if (name == "[local vars]" || name == "[finalizer Handles]") {
            parent.kind = name == "[local vars]" ? RootKind::Stack : RootKind::Finalizer;
            text = "a thread";
        } else {
            parent.kind = RootKind::Handle;
            parent.is_pinned = name == "[pinning Handles]";
            text = name.substr(name.starts_with('[') ? 1 : 0);
            text = text.substr(0, std::min(text.find(" Handles]"), text.rfind(']')));
        }
        parent.name = static_cast<uint32_t>(heap_.texts.size());
        heap_.texts.push_back(std::move(text));
        return parent;
    }

    // A root is a child of a group, and for now it has the number of its node.
    void find_roots() {
        is_group_[file_.root] = true;
        for (std::vector<std::pair<uint32_t, Root>> open{{file_.root, {}}}; !open.empty();) {
            const auto [index, above] = open.back();
            open.pop_back();
            gcdump::Node node = read(index);
            Root root = root_under(above, file_.types[node.type].name);
            for (uint32_t left = node.child_count; left > 0; --left) {
                root.object = file_.next_child(index, node);
                const gcdump::Node child = file_.node(root.object);
                if (root.kind <= RootKind::ThreadStatic) {
                    drop_type_of_value(heap_.texts[root.name], file_.types[child.type].name);
                }
                if (child.size != 0 || !file_.types[child.type].name.starts_with('[')) {
                    heap_.roots.push_back(root);
                } else if (!is_group_[root.object]) {
                    is_group_[root.object] = true;
                    open.emplace_back(root.object, root);
                }
            }
        }
    }

    // Nodes could share their bytes, and so make a small file mean a huge graph.
    gcdump::Node read(uint32_t index) {
        const gcdump::Node node = file_.node(index);
        edges_ += node.child_count;
        if (edges_ > file_.nodes.size()) {
            file_.reject();
        }
        return node;
    }

    void order_objects() {
        for (uint32_t index = 0; index < objects_.size(); ++index) {
            if (is_group_[index]) {
                continue;
            }
            const gcdump::Node node = read(index);
            if (node.size == 0 && file_.types[node.type].name == kUndefined) {
                ++undefined_;
            } else {
                order_.emplace_back(file_.addresses[index], index);
            }
        }
        std::ranges::sort(order_);
        for (size_t object = 0; object < order_.size(); ++object) {
            objects_[order_[object].second] = static_cast<ObjectId>(object);
        }
    }

    TypeId type_of(uint32_t stored) {
        types_.resize(file_.types.size(), kFreeType);
        if (types_[stored] == kFreeType) {
            const auto [place, is_new] = types_by_name_.try_emplace(
                plain_type_name(file_.types[stored].name), heap_.types.size());
            if (is_new) {
                heap_.types.emplace_back().name = place->first;
            }
            types_[stored] = place->second;
        }
        return types_[stored];
    }

    void add_objects() {
        Address end = 0;
        uint64_t stretch_size = kLongestStretch;
        for (const auto& [address, index] : order_) {
            const gcdump::Node node = file_.node(index);
            const uint64_t extent = (node.size + kWord - 1) / kWord * kWord;
            if (address != end || stretch_size + extent >= kLongestStretch) {
                heap_.stretches.push_back({address, heap_.count(), 0});
                stretch_size = 0;
            }
            stretch_size += extent;
            end = address + extent;
            heap_.positions.push(heap_.positions[heap_.count()] +
                                 static_cast<uint32_t>(extent / kWord));
            heap_.tags.push(make_tag(type_of(node.type), extent - node.size));
        }
        heap_.regions.push_back({0, end, end, Generation::Two});
    }

    void add_edges() {
        for (const auto& [address, index] : order_) {
            heap_.first_edges.push(static_cast<EdgeId>(heap_.targets.size()));
            gcdump::Node node = file_.node(index);
            for (uint32_t left = node.child_count; left > 0; --left) {
                if (const ObjectId target = objects_[file_.next_child(index, node)];
                    target != kNoObject) {
                    heap_.targets.push(target);
                }
            }
        }
        heap_.first_edges.push(static_cast<EdgeId>(heap_.targets.size()));
    }

    void add_gaps() {
        constexpr float kLeastSampling = 1.001F;
        if (file_.count_multiplier > kLeastSampling) {
            heap_.gaps.push_back(
                {"sampled-heap",
                 fmt::format("The file holds a sample of the heap, about one object in {:.1f}. All "
                             "figures are of that sample, and so too low.",
                             file_.count_multiplier)});
        }
        if (undefined_ != 0) {
            heap_.gaps.push_back(
                {"missing-objects",
                 fmt::format("Left out: {} that the file refers to but does not describe. Such are "
                             "frozen objects, and those lost when the tool dropped events or "
                             "reached its limit.",
                             counted(undefined_, "object"))});
        }
    }

    gcdump::File file_;
    Heap heap_;
    std::vector<bool> is_group_;
    std::vector<ObjectId> objects_; // by node
    std::vector<std::pair<Address, uint32_t>> order_;
    std::vector<TypeId> types_;
    absl::flat_hash_map<std::string, TypeId> types_by_name_;
    uint64_t edges_ = 0;
    uint64_t undefined_ = 0;
};

} // namespace

bool is_gcdump(std::string_view start) {
    return start.starts_with(gcdump::kMagic) &&
           contains(start.substr(0, kGcdumpMark), gcdump::kFileType);
}

Heap read_gcdump(Input& input) {
    return Converter(gcdump::parse(input)).convert();
}

} // namespace clrscope::formats
