#include "launcher/observers.hpp"

#include <cstdlib>

#include "base/system.hpp"
#include "boot/encoding.hpp"

namespace chorus::launcher {

Observers::Observers(const Options& options, const Layout& layout, Console& console, Verdict& verdict)
    : console_(console), verdict_(verdict), job_(layout) {
    // A spawned job is checked if its parent is. Its profile would have no file to go to.
    if (options.check || (options.spawned_by != 0 && value_of_variable(watch_variable).starts_with("check")))
        findings_.emplace(console, verdict);
    if (!options.profile.empty()) profile_.emplace(options.profile, job_);
    if (!options.trace.empty()) trace_.emplace(options.trace, job_);
    if (profile_ && trace_ && profile_->file.is_same_as(trace_->file))
        fail(Err::arg, "--profile and --trace both name {}; give each a file of its own", options.trace);

    const std::string wanted =
        text("{}{}{}", findings_ ? "check," : "", profile_ ? "profile," : "", trace_ ? "trace," : "");
    wanted.empty() ? unsetenv(watch_variable) : setenv(watch_variable, wanted.c_str(), 1);
}

template <class Observer>
void Observers::with(std::optional<Observer>& observer, auto work) {
    try {
        if (observer) work(*observer);
    } catch (const std::exception& error) {
        console_.say(error.what());
        observer.reset();
        failed_ = true;
    }
}

void Observers::hear(const Letter& letter) {
    const Rank from = letter.rank;
    if (letter.topic == Topic::answer && findings_) findings_->rank_answered(from);
    if (letter.topic == Topic::check)
        with(findings_, [&](Findings& all) { all.add(from, decoded<Finding>(letter.bytes)); });
    if (letter.topic == Topic::profile)
        with(profile_, [&](ProfileReport& all) { all.add(from, decoded<RankProfile>(letter.bytes)); });
    if (letter.topic == Topic::trace)
        with(trace_, [&](TraceFile& all) { all.add(from, decoded<RankTrace>(letter.bytes)); });
}

void Observers::deadlock_reported() {
    if (findings_) findings_->deadlock_reported();
}

void Observers::write_files() {
    with(profile_, [&](ProfileReport& all) { all.finish(console_); });
    with(trace_, [&](TraceFile& all) { all.finish(console_); });
    profile_.reset();
    trace_.reset();
}

void Observers::finish() {
    write_files();
    with(findings_, [](Findings& all) { all.finish(); });
    if (failed_) verdict_.end_job(1, "");
}

}  // namespace chorus::launcher
