#include "formats/counter_events.h"

#include "support/text.h"

#include <cmath>

namespace clrscope::formats {
namespace {

class Values {
public:
    Values(const EventKind& kind, Bytes payload) : values_(payload_values(kind, payload)) {}

    std::string text(std::string_view name) const {
        const auto found = std::ranges::find(values_, name, &EventValue::name);
        return found != values_.end() ? found->text : "";
    }

    std::optional<double> number(std::string_view name) const { return number_in(text(name)); }

    static std::optional<double> number_in(std::string_view text) {
        const auto value = parse_number<double>(text);
        return value && std::isfinite(*value) ? value : std::nullopt;
    }

private:
    std::vector<EventValue> values_;
};

std::vector<CounterReading> of_event_counter(const std::string& source, const Values& values) {
    const std::string name = source + "/" + values.text("Name");
    const auto increment = values.number("Increment");
    if (const double interval = values.number("IntervalSec").value_or(0);
        increment && interval > 0) {
        return {{name, values.text("DisplayUnits") + "/s", *increment / interval}};
    }
    // One without a measurement in this interval has no mean.
    if (const auto mean = values.number("Mean"); mean && values.number("Count") != 0) {
        return {{name, values.text("DisplayUnits"), *mean}};
    }
    return {};
}

std::vector<CounterReading> of_instrument(std::string_view event, const Values& values,
                                          double interval) {
    std::vector<CounterReading> readings;
    const auto add = [&](std::optional<double> value, std::string_view part, std::string_view per) {
        const std::string tags = values.text("tags");
        if (value) {
            readings.push_back(
                {fmt::format("{}/{}{}{}", values.text("meterName"), values.text("instrumentName"),
                             part, tags.empty() ? "" : " {" + tags + "}"),
                 values.text("unit") + std::string(per), *value / (per.empty() ? 1 : interval)});
        }
    };
    if (event == "CounterRateValuePublished") {
        add(values.number("rate"), "", "/s");
    } else if (event == "UpDownCounterRateValuePublished") {
        add(values.number("value"), "", "");
    } else if (event == "GaugeValuePublished") {
        add(values.number("lastValue"), "", "");
    } else if (event == "HistogramValuePublished") {
        // "0.5=12;0.95=30"
        for (const std::string& quantile : split(values.text("quantiles"), ';')) {
            const std::vector<std::string> sides = split(quantile, '=');
            if (const auto share = sides.size() == 2 ? Values::number_in(sides[0]) : std::nullopt) {
                add(Values::number_in(sides[1]), fmt::format(" p{:g}", *share * 100), "");
            }
        }
    }
    return readings;
}

} // namespace

std::vector<CounterReading> counter_readings(const EventKind& kind, Bytes payload,
                                             double interval) {
    const size_t slash = kind.name.find('/');
    const std::string source = kind.name.substr(0, slash);
    const std::string event = kind.name.substr(slash + 1);
    if (event == "EventCounters") {
        return of_event_counter(source, Values(kind, payload));
    }
    return source == kMetricsProvider ? of_instrument(event, Values(kind, payload), interval)
                                      : std::vector<CounterReading>{};
}

} // namespace clrscope::formats
