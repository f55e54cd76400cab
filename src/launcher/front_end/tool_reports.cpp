#include "launcher/front_end/tool_reports.hpp"

#include <cstdlib>

#include "base/encoding.hpp"
#include "os/system.hpp"
#include "tools/check/report/suppressions_file.hpp"

namespace chorus::launcher {

ToolReports::ToolReports(const Options& options, const JobMap& map, Console& console, Verdict& verdict)
    : console_(console), verdict_(verdict), job_(map) {
    if (options.check) load_suppressions(options.suppressions);
    // A spawned job is checked if its parent is. Its profile would have no file to go to.
    if (options.check || (options.spawned_by != 0 && value_of_variable(watch_variable).starts_with("check")))
        findings_.emplace(console, verdict, options.gen_suppressions);
    if (!options.profile.empty()) profile_.emplace(options.profile, job_);
    if (!options.trace.empty()) trace_.emplace(options.trace, job_);
    if (profile_ && trace_ && profile_->file.is_same_as(trace_->file))
        fail(Err::arg, "--profile and --trace both name {}; give each a file of its own", options.trace);

    const std::string wanted =
        text("{}{}{}", findings_ ? "check," : "", profile_ ? "profile," : "", trace_ ? "trace," : "");
    wanted.empty() ? unsetenv(watch_variable) : setenv(watch_variable, wanted.c_str(), 1);
}

template <class Tool>
void ToolReports::with(std::optional<Tool>& tool, auto work) {
    try {
        if (tool) work(*tool);
    } catch (const std::exception& error) {
        console_.say(error.what());
        tool.reset();
        failed_ = true;
    }
}

void ToolReports::hear(const Report& report) {
    const Rank from = report.rank;
    if (report.topic == Topic::answer && findings_) findings_->rank_answered(from);
    if (report.topic == Topic::check)
        with(findings_, [&](Findings& all) { all.add(from, decoded<Finding>(report.bytes)); });
    if (report.topic == Topic::profile)
        with(profile_, [&](ProfileReport& all) { all.add(decoded<Profile>(report.bytes)); });
    if (report.topic == Topic::trace)
        with(trace_, [&](TraceFile& all) { all.add(from, decoded<RankTrace>(report.bytes)); });
}

void ToolReports::deadlock_reported(bool proven) {
    if (findings_) findings_->deadlock_reported(proven);
}

void ToolReports::next_program() {
    if (profile_) profile_->next_program();
}

void ToolReports::write_files() {
    with(profile_, [&](ProfileReport& all) { all.finish(console_); });
    with(trace_, [&](TraceFile& all) { all.finish(console_); });
    profile_.reset();
    trace_.reset();
}

void ToolReports::finish() {
    write_files();
    with(findings_, [](Findings& all) { all.finish(); });
    if (failed_) verdict_.end_job(1, "");
}

}  // namespace chorus::launcher
