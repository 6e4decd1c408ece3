#pragma once

#include "formats/event_kind.h"
#include "formats/profile_builder.h"
#include "formats/traces/extents.h"

#include <absl/container/btree_map.h>

#include <set>

namespace clrscope::formats::traces {

// An event in the terms of the profile.
struct Happening {
    Nanos time = 0;
    profile::ProcessId process{};
    profile::ThreadId thread{};
    ByteReader fields{{}};
    uint32_t pointer_size = 0;

    uint64_t pointer() {
        return pointer_size == sizeof(uint32_t) ? fields.fixed<uint32_t>()
                                                : fields.fixed<uint64_t>();
    }
    // As the events of collect-linux have it.
    std::string counted_text() {
        return std::string(text_of(fields.take(fields.fixed<uint16_t>())));
    }
};

// Names addresses. A trace tells what its methods are called at its very end, so each address gets
// a location at once, and the location gets its frame last.
class Code {
public:
    // All processes share the addresses from `kernel_start` on.
    explicit Code(ProfileBuilder& builder, Address kernel_start = UINT64_MAX)
        : builder_(&builder), kernel_start_(kernel_start) {}

    // Innermost first.
    profile::StackId stack(const Happening& at, Bytes addresses, bool is_cut);
    profile::LocationId location(const Happening& at, Address address);

    // Returns whether stacks that were given out may now stand for other code.
    bool on_method(Happening& event, Life life);
    void on_il_map(Happening& event, bool precedes_method);
    void on_module(Happening& event);
    void on_mapping(Happening& event);
    // A file of Windows, with the id and the path of its PDB.
    void on_image(const Happening& at, Address start, uint64_t size, Life life,
                  profile::Module module);
    void on_symbol(Happening& event);

    bool has_methods() const { return !methods_.rows.empty(); }
    void name_all();

private:
    // The native offset, and the IL offset from there on.
    using IlMap = std::vector<std::pair<uint32_t, uint32_t>>;

    struct Method : Extent {
        uint64_t id = 0;
        uint64_t module = 0;
        uint32_t token = 0;
        uint32_t flags = 0;
        bool is_symbol = false;
        std::string type;
        std::string name;
        IlMap il_map;
        std::optional<profile::FunctionId> function;

        bool lacks_details() const { return il_map.empty(); }
    };
    struct Mapping : Extent {
        uint64_t offset = 0;
        profile::Module module;

        bool lacks_details() const { return module.id.empty(); }
    };
    struct Place {
        Key address;
        Nanos time;
        profile::LocationId location;
    };

    Key key_of(const Happening& at, Address address) const;
    // Returns whether any address there had a location.
    bool forget(const Extent& changed);
    void find_precompiled();
    profile::Function function_of(const Method& method);
    profile::Location nameless(const Place& place);
    // Each call gets the IL offset of its own instruction. `methods` has one for each place.
    void place_calls(const std::vector<const Method*>& methods);

    ProfileBuilder* builder_;
    Address kernel_start_;
    Extents<Method> methods_;
    std::map<Key, size_t> last_loaded_;
    std::map<Key, IlMap> early_maps_;
    std::map<Key, profile::Module> modules_;
    Extents<Mapping> mappings_;
    std::set<std::string> assemblies_; // the names of their files, in lower case
    std::vector<Place> places_;
    absl::btree_map<Key, profile::LocationId> locations_;
    absl::flat_hash_map<size_t, profile::StackId> stacks_; // by the hash of the addresses
};

} // namespace clrscope::formats::traces
