#include "random/failures.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <vector>

#include "random/settings.hpp"

namespace test {
namespace {

/// A program in which no thread reaches its next step for this long has hung.
constexpr int patience_in_seconds = 60;

std::string how_to_repeat;
thread_local int this_thread = 0;
thread_local std::string this_step;

/// A line for each thread, ready for the signal handler, which cannot format one.
std::vector<std::array<char, 440>> whereabouts;
std::array<struct sigaction, NSIG> earlier_actions;

void say(const char* text) { [[maybe_unused]] const auto written = write(STDERR_FILENO, text, std::strlen(text)); }

void on_signal(int signal) {
    if (signal == SIGALRM) say("FAILED: the program hangs\n");
    for (const auto& line : whereabouts) say(line.data());
    if (signal != SIGTERM || rank == 0) say(how_to_repeat.c_str());
    sigaction(signal, &earlier_actions[signal], nullptr);  // A sanitizer's, perhaps.
    raise(signal);
}

template <class Handle>
void on_error(Handle*, int* code, ...) {
    char text[MPI_MAX_ERROR_STRING];
    int length = 0;
    MPI_Error_string(*code, text, &length);
    fail(__FILE__, __LINE__, text);
}

}  // namespace

void watch_for_failures() {
    whereabouts.resize(settings().threads);
    struct sigaction action{};
    action.sa_handler = on_signal;
    for (const int signal : {SIGALRM, SIGTERM, SIGSEGV, SIGBUS, SIGFPE, SIGABRT})
        sigaction(signal, &action, &earlier_actions[signal]);

    MPI_Errhandler on_files = MPI_ERRHANDLER_NULL;
    MPI_File_create_errhandler(on_error<MPI_File>, &on_files);
    MPI_File_set_errhandler(MPI_FILE_NULL, on_files);
    MPI_Errhandler_free(&on_files);
    MPI_Win_create_errhandler(on_error<MPI_Win>, &fail_on_window_error);
    MPI_Comm_create_errhandler(on_error<MPI_Comm>, &fail_on_comm_error);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, fail_on_comm_error);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, fail_on_comm_error);
}

void stop_watching_for_failures() {
    alarm(0);
    MPI_Errhandler_free(&fail_on_window_error);
    MPI_Errhandler_free(&fail_on_comm_error);
}

void note_program(std::uint64_t seed) {
    how_to_repeat = "  to repeat it: " + settings().command(seed) + '\n';
    // For what ends a job without a signal that can be caught, such as a sanitizer's finding.
    if (rank == 0) std::fprintf(stderr, "%s\n", settings().command(seed).c_str());
}

void note_step(int thread, const std::string& step) {
    this_thread = thread;
    this_step = step;
    note_detail("");
    alarm(patience_in_seconds);
}

void note_detail(const std::string& detail) {
    const std::string place = detail.empty() ? this_step : this_step + ", in " + detail;
    context = "\n  at " + place + '\n' + how_to_repeat;
    auto& line = whereabouts[this_thread];
    std::snprintf(line.data(), line.size(), "rank %d is at %.400s\n", rank, place.c_str());
    if (settings().trace) say(line.data());
}

}  // namespace test
