#include "clr/bcl/collections.h"
#include "inspect/dump/tasks.h"

namespace clrscope::inspect {

// A few values are in fields of the map, some more in an array, and many in a dictionary.
std::vector<process::AsyncLocal> read_async_locals(Inspector& inspector, const Object& context) {
    std::vector<process::AsyncLocal> locals;
    const auto add = [&](const Object& key, const Object& value) {
        if (key) {
            locals.push_back({key.summary(), inspector.name_of(key.address()), value.summary()});
        }
    };
    const Object map = context[Field::Locals];
    if (const Object array = map[Field::ManyLocalsArray] ? map[Field::ManyLocalsArray]
                                                         : map[bcl::kDictionaryEntries]) {
        for (uint64_t index = 0; index < array.length(); ++index) {
            add(array.item(index, bcl::kEntryKey), array.item(index, bcl::kEntryValue));
        }
        return locals;
    }
    for (const heap::Field& field : map.fields()) {
        if (const size_t at = field.name.find(bcl::kEntryKey); at != std::string::npos) {
            add(map[field.name],
                map[std::string(field.name).replace(at, bcl::kEntryKey.size(), bcl::kEntryValue)]);
        }
    }
    return locals;
}

std::vector<process::TaskLocals> read_task_locals(Inspector& inspector) {
    Tasks tasks(inspector);
    std::vector<process::TaskLocals> all;
    inspector.for_each(
        [](const Object::Class& type) {
            return type.is(class_name(Role::Task)) || bcl::is_box(type.lineage[0]);
        },
        [&](const Object& task) {
            if (!Tasks::is_pending(task) || !inspector.is_reachable(task)) {
                return;
            }
            if (auto locals = read_async_locals(inspector, tasks.context_of(task));
                !locals.empty()) {
                all.push_back({task.address(), tasks.name_of_work(task), std::move(locals)});
            }
        });
    return all;
}

} // namespace clrscope::inspect
