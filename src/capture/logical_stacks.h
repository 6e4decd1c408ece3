#pragma once

#include "capture/recording_builder.h"
#include "symbols/code_map.h"
#include "wire/context.h"

namespace clrscope::capture {

// A Context message.
struct RawContext {
    RawContext() = default;
    // Leaves `fields` failed if an index is out of range.
    explicit RawContext(ByteReader& fields);

    std::u16string_view scope_text() const { return {scope.data(), scope.size()}; }

    uint64_t span = 0;
    uint64_t activity = 0;
    std::vector<wire::Link> links;
    std::vector<wire::Sighting> sightings;
    std::vector<wire::RequestFacts> requests;
    std::vector<char16_t> scope;
};

// Replaces the frames under a resumed method by the methods that await it.
class LogicalStacks {
public:
    // The frames under one that are no longer on the stack: see symbols::Location.
    using Left = std::span<const profile::LocationId>;
    struct Frames {
        std::span<const profile::LocationId> physical; // from the root
        size_t markers = 0;                            // before its first frame
        Bytes addresses;                               // as on the wire
        const RawContext* context = nullptr;           // null if it could not be read
        std::span<const Left> left;                    // for each of `physical`

        std::vector<profile::LocationId> whole() const;
    };
    struct Result {
        std::vector<profile::LocationId> locations;  // from the root
        const wire::RequestFacts* request = nullptr; // that the chain leads to
        bool has_root = false;                       // a task or a resumed method is running
    };

    LogicalStacks(RecordingBuilder& builder, symbols::CodeMap& code)
        : builder_(&builder), code_(&code) {}

    // For every location of code, before a stack has it.
    void meet(profile::LocationId id, const symbols::Location& location);
    // The code there is another now.
    void forget(Address start, Address end);
    const Result& of_thread(const Frames& frames);
    // The chain of a method that has waited, with a last frame for the kind of wait.
    const Result& of_await(const RawContext& context);

private:
    struct Traits {
        std::optional<profile::LocationId> folded; // without its plumbing, if anything is left
        std::optional<profile::LocationId> without_last; // likewise
        std::string last_name;
        bool is_single = false;
        bool is_native = false;
        bool is_task_library = false;
        bool may_leave = false; // it may be how a method is suspended or ends
        bool runs_task = false;
        bool runs_job = false;
        bool dispatches = false; // the methods that the runtime has suspended in one task
        bool waits_for_task = false;
        bool resumes = false;
        bool serves_requests = false;
        // Of a state machine's MoveNext.
        std::string machine_name;
        std::shared_ptr<const symbols::Module> module;
        uint32_t token = 0;
    };
    struct Awaiter {
        profile::LocationId location{};
        std::shared_ptr<const symbols::Method> method;
        std::string name = {};
        bool serves_requests = true; // if it has a connection
    };
    // A frame, counted from the outermost that may hold an object, and an offset in it.
    using Places = std::set<std::pair<size_t, uint32_t>>;

    const Traits& traits(profile::LocationId id) const;
    const Awaiter& awaiter(const wire::Link& link);
    bool is_root(std::span<const profile::LocationId> physical, size_t index) const;
    template <class Matches>
    std::optional<size_t> held_by(const Frames& frames, size_t outermost, size_t innermost,
                                  const Matches& matches);
    std::optional<size_t> link_of_root(const Frames& frames, size_t root);
    void find_served_request(const Frames& frames, size_t first);
    void add_chain(const RawContext& context, size_t first, bool with_first);
    void add_folded(std::span<const profile::LocationId> physical, std::span<const Left> left);

    RecordingBuilder* builder_;
    symbols::CodeMap* code_;
    absl::flat_hash_map<profile::LocationId, Traits> traits_;
    std::map<std::pair<Address, int32_t>, Awaiter> awaiters_; // by type and state
    std::vector<std::string_view> chain_names_;               // of the last, from the leaf
    // By the addresses of some frames: the places that have always held their object.
    absl::flat_hash_map<uint64_t, Places> usual_places_;
    Result result_;
};

} // namespace clrscope::capture
