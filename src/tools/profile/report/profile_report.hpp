// Gathers the ranks' profiles into the page of `mpiexec --profile`, and a few lines for the terminal.
#pragma once

#include "launcher/common/console.hpp"
#include "tools/profile/report/job_facts.hpp"
#include "tools/profile/report/job_profile.hpp"
#include "tools/profile/report/output_file.hpp"

namespace chorus::launcher {

class ProfileReport {
public:
    ProfileReport(const std::string& path, JobFacts& job) : file(path, "--profile"), job_(job), profile_(job.size()) {}

    void add(const Profile& profile) { profile_.add(profile); }
    void next_program() { profile_.next_program(); }
    void finish(Console& console);

    OutputFile file;

private:
    JobFacts& job_;
    JobProfile profile_;
};

}  // namespace chorus::launcher
