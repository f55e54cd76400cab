// One host's part of a checkpoint: CRIU's images, copies of the files of Chorus that the processes have mapped, and a
// `manifest` of what connects them to the world outside.
#pragma once

#include "launcher/checkpoint/pid_namespace.hpp"
#include "launcher/checkpoint/shepherd.hpp"
#include "launcher/checkpoint/written_files.hpp"

namespace chorus::launcher {

/// Descriptors have the names by which CRIU's --inherit-fd knows them, or none if they lead to nothing of ours.
struct Manifest {
    pid_t root = 0;
    ShepherdFiles root_files{};
    std::string root_pipe;
    std::vector<pid_t> ranks;    ///< By local rank: the process that was launched.
    std::vector<pid_t> threads;  ///< Of all processes.
    Words outputs;               ///< Two for each local rank.
    std::string input;
    std::vector<WrittenFile> written;
    Words kept;  ///< The paths of the files of Chorus, in the order of their copies.

    auto fields() { return std::tie(root, root_files, root_pipe, ranks, threads, outputs, input, written, kept); }
};

std::string name_of_descriptor(pid_t pid, int number);

/// The name of a process's standard input, if it must be given a new one. CRIU can open a file again by itself.
std::string name_of_input(pid_t pid);

/// The files that a process has mapped, each once, as /proc names them.
Words files_mapped_by(pid_t pid);

/// Adds what a stopped process has to `threads`, `written` and `kept`. The pids are those of this namespace.
void add_to_manifest(Manifest& manifest, pid_t pid);

/// Writes all but the images.
void write_manifest(const std::string& folder, const Manifest& manifest);
Manifest read_manifest(const std::string& folder);

/// The copy of `manifest.kept[index]`, or nothing if the file is still the same.
Descriptor copy_if_changed(const std::string& folder, const Manifest& manifest, std::size_t index);

}  // namespace chorus::launcher
