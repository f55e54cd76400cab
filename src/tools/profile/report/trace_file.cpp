#include "tools/profile/report/trace_file.hpp"

#include <algorithm>

#include "base/printable.hpp"
#include "base/text.hpp"
#include "tools/profile/report/json.hpp"

namespace chorus::launcher {
namespace {

constexpr int trace_format_version = 1;

double microseconds(Nanoseconds time) { return static_cast<double>(time) / microsecond; }

}  // namespace

TraceFile::TraceFile(const std::string& path, JobFacts& job)
    : file(path, "--trace"), job_(job), began_(time_of_day()) {}

void TraceFile::add(Rank rank, const RankTrace& trace) {
    // Perfetto takes process 0 and thread 0 for the kernel's, and a thread's number for a system-wide one.
    const auto thread_id = [&](int thread) { return rank + 1 + Count{thread} * job_.size(); };
    const auto describe = [&](const char* what, int thread, const char* key, const Json& value) {
        write_event(json_text(
            {{"ph", "M"}, {"name", what}, {"pid", rank + 1}, {"tid", thread_id(thread)}, {"args", {{key, value}}}}));
    };
    describe("process_name", 0, "name", printable(text("rank {} on {}", rank, job_.host_of(rank))));
    describe("process_sort_index", 0, "sort_index", rank);

    // Each site has one object, which its events fill in. Making one for each event would take most of the time.
    std::vector<Json> sites;
    sites.reserve(trace.sites.size());
    for (std::size_t i = 0; i < trace.sites.size(); ++i) {
        const CallSite site = trace.sites.at(i);
        sites.push_back({{"ph", "X"},
                         {"cat", "mpi"},
                         {"pid", rank + 1},
                         {"name", printable(site.call)},
                         {"args", {{"at", printable(job_.words_for(site.stack))}}}});
    }
    std::vector<std::string> comms;
    comms.reserve(trace.comms.size());
    for (const std::string& name : trace.comms) comms.push_back(printable(name));

    // Perfetto drops events before time 0, where a machine whose clock is behind would put them.
    Nanoseconds shift = trace.epoch - began_;
    for (const TraceEvent& event : trace.events) shift = std::max(shift, -event.start);

    for (int threads = 0; const TraceEvent& event : trace.events) {
        for (; threads <= event.thread; ++threads) describe("thread_name", threads, "name", text("thread {}", threads));
        Json& json = sites.at(event.site);
        json["tid"] = thread_id(event.thread);
        json["ts"] = microseconds(event.start + shift);
        json["dur"] = microseconds(event.duration);
        Json& details = json["args"];
        details["waiting_us"] = microseconds(event.waiting);
        for (const char* optional : {"comm", "to", "bytes", "calls"}) details.erase(optional);
        if (event.comm != TraceEvent::none && !comms.at(event.comm).empty()) details["comm"] = comms[event.comm];
        if (event.to != TraceEvent::none) details["to"] = event.to;
        if (event.bytes > 0) details["bytes"] = event.bytes;
        if (event.calls > 1) details["calls"] = event.calls;
        write_event(json_text(json));
        calls_ += event.calls;
    }
    dropped_ += trace.dropped;
    longest_dropped_ = std::max(longest_dropped_, trace.longest_dropped);
}

void TraceFile::write_event(std::string_view event) {
    unwritten_ += std::exchange(begun_, true) ? ",\n" : "{\"traceEvents\":[\n";
    unwritten_ += event;
    if (std::ssize(unwritten_) < 64 * KiB) return;
    file.append(unwritten_);
    unwritten_.clear();
}

void TraceFile::finish(Console& console) {
    if (!begun_) return console.say(text("trace: no rank finalized, so {} is not written", printable(file.path())));
    const Json rest{{"displayTimeUnit", "ns"},
                    {"otherData",
                     {{"format", "chorus-trace"},
                      {"version", trace_format_version},
                      {"command", printable(job_.command())},
                      {"calls_left_out", dropped_},
                      {"longest_left_out_us", microseconds(longest_dropped_)}}}};
    // These members go into the object that the first event has opened, so their own opening brace is left out.
    file.append(unwritten_ + "],\n" + json_text(rest).substr(1) + "\n");
    console.say(text("trace: wrote {} calls to {}", calls_, printable(file.path())));
    if (dropped_ == 0) return;
    console.say(text("trace: left out {} calls of up to {}; --set trace_events=N makes more room", dropped_,
                     time_in_words(longest_dropped_)));
}

}  // namespace chorus::launcher
