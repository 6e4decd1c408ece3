#pragma once

// How recordings and snapshots store a record. Each declares `fields_of(row, visit)` for its rows,
// in this namespace, which calls `visit` with the fields in their stored order.

#include "base/bytes.h"

#include <zlib.h>

#include <concepts>
#include <string>

namespace clrscope::formats {

template <class Row, class Kind>
concept Is = std::same_as<std::remove_const_t<Row>, Kind>;

// In a list of fields: a record may end before any of those that follow.
struct Optional {};

template <class T> void encode(ByteWriter& out, const T& value) {
    if constexpr (std::is_same_v<T, Optional>) {
        return;
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        out.varint(static_cast<uint64_t>(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
        out.text(value);
    } else if constexpr (requires { value.second; }) {
        encode(out, value.first);
        encode(out, value.second);
    } else if constexpr (requires { value.begin(); }) {
        out.varint(value.size());
        for (const auto& item : value) {
            encode(out, item);
        }
    } else {
        fields_of(value, [&](const auto&... fields) { (encode(out, fields), ...); });
    }
}

template <class T> void decode(ByteReader& in, T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        const uint64_t number = in.varint();
        value = static_cast<T>(number);
        if (static_cast<uint64_t>(value) != number) {
            in.fail();
        }
    } else if constexpr (std::is_same_v<T, std::string>) {
        value = in.text();
    } else if constexpr (requires { typename T::mapped_type; }) {
        for (size_t count = in.count(); count > 0 && in.ok(); --count) {
            const std::string name(in.text());
            value[name] = in.text();
        }
    } else if constexpr (requires { value.begin(); }) {
        for (size_t count = in.count(); count > 0 && in.ok(); --count) {
            decode(in, value.emplace_back());
        }
    } else {
        bool may_end = false;
        const auto decode_field = [&]<class Field>(Field& field) {
            if constexpr (std::is_same_v<Field, Optional>) {
                may_end = true;
            } else if (!may_end || !in.at_end()) {
                decode(in, field);
            }
        };
        fields_of(value, [&](auto&&... fields) { (decode_field(fields), ...); });
    }
}

template <class T> T decoded(ByteReader& in) {
    T value{};
    decode(in, value);
    return value;
}

inline uint32_t checksum_of(Bytes bytes) {
    return static_cast<uint32_t>(crc32_z(0, bytes.data(), bytes.size()));
}

// A chunk's header starts with the checksum of the rest of it.
uint32_t header_checksum_of(const auto& header) {
    return checksum_of(bytes_of_items(std::span(&header, 1)).subspan(sizeof(uint32_t)));
}

} // namespace clrscope::formats
