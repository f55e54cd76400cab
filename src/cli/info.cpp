// `chorus info`: the build, the parameters and the collective algorithms.
#include <mpi.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/tune_options.hpp"
#include "coll/select/selection.hpp"
#include "os/installation.hpp"
#include "platform/linux/linux_platform.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"
#include "process/settings.hpp"

namespace chorus::cli {
namespace {

constexpr std::string_view manual_introduction = R"(# Parameters

<!-- Generated from src/process/parameter_table.cpp by: build/bin/chorus info --markdown > docs/parameters.md -->

Set a parameter with a launcher flag, a variable or a [settings file](#settings-files), which win in that order.
`chorus info` shows each value and where it came from.

```sh
CHORUS_EAGER_LIMIT=8KiB mpiexec -n 4 ./program
mpiexec --set eager_limit=8KiB -n 4 ./program
```

A bad value stops the job, and a misspelt variable gets a warning; both name the nearest valid one. An empty variable
counts as unset. A size takes `B`, `KiB`, `MiB` or `GiB`, and is in bytes without; a time takes `us`, `ms`, `s`, `m` or
`h`, and is in seconds without. Both may have a fraction, as in `1.5MiB` or `0.25`.

| Parameter | Default | Takes | Meaning |
|---|---|---|---|
)";

constexpr std::string_view manual_on_files = R"(
## Settings files

Chorus reads these if they exist, and later ones win: `/etc/chorus.conf`, `etc/chorus.conf` in the installation, and
`~/.config/chorus.conf` (or in `$XDG_CONFIG_HOME`). `CHORUS_SETTINGS` names others in their place.

```ini
version = 1            # of the format; optional
interfaces = ib0
coll_rules = rules.json  # beside this file
```

- `mpiexec` reads them once, for all hosts. Under another launcher each rank reads its own host's.
- A value may be in quotes. `#` begins a comment at the start of a line or after a space.
- A line from a job script, such as `export CHORUS_TRANSPORT=tcp`, works too. Variables in it are not expanded.
- A bad value or line stops the job, and an unknown name gets a warning; both give the file and line.
- `cc`, `cxx`, `fc` and `settings` can be set only by variables.
- The settings of all files together may take 100 KiB.
)";

std::string valid_values(const Parameter& row) {
    const bool bounded = row.most != Parameter{}.most;
    const std::string options = join(split(row.options, ','), ", ");
    switch (row.type) {
        using enum Parameter::Type;
        case flag: return "0 or 1";
        case integer:
            return bounded ? chorus::text("{} to {}", row.least, row.most) : chorus::text("{} or more", row.least);
        case bytes:
            return bounded ? chorus::text("a size, {} to {}", size_in_words(row.least), size_in_words(row.most))
                           : "a size";
        case duration: return "a time";
        case choice: return "one of " + options;
        case choices: return "any of " + options + ", separated by commas";
        case text: break;
    }
    for (const AnyCatalog* operation : AnyCatalog::all()) {
        if (row.name == text("coll_{}", operation->name)) return "auto, " + operation->algorithm_names();
    }
    return "text";
}

std::string manual() {
    std::string page(manual_introduction);
    for (const Parameter& row : parameters()) {
        page += text("| `{}` | {} | {} | {} |\n", row.name,
                     row.default_value.empty() ? "" : text("`{}`", row.default_value), valid_values(row),
                     join(split(row.help, '|'), "\\|"));
    }
    return page + std::string(manual_on_files);
}

std::string setting(const Parameter& row) {
    return text("{:<28} {:<12} {}\n", row.name, row.value.empty() ? "\"\"" : row.value, row.origin);
}

std::string algorithms_by_provider(const AnyCatalog& operation) {
    std::string line;
    for (std::size_t provider = 0; provider < provider_names.size(); ++provider) {
        std::vector<std::string_view> names;
        for (const Algorithm& algorithm : operation.algorithms()) {
            if (algorithm.provider == static_cast<Provider>(provider)) names.push_back(algorithm.name);
        }
        if (!names.empty())
            line += text("{}{}: {}", line.empty() ? "" : "; ", provider_names[provider], join(names, ", "));
    }
    return line;
}

std::string settings_files_in_words() {
    std::string words;
    for (const std::string& file : settings_files())
        words += text("\n  {}{}", file, access(file.c_str(), F_OK) == 0 ? "" : " (absent)");
    return words.empty() ? " none" : words;
}

std::string overview() {
    std::string page =
        text("Chorus {}: MPI {}.{}, standard ABI {}.{}\nBuild: {}\nInstalled in: {}\n", CHORUS_VERSION, MPI_VERSION,
             MPI_SUBVERSION, MPI_ABI_VERSION, MPI_ABI_SUBVERSION, CHORUS_BUILD, installation_folder().value_or("?"));
    page += text("Settings files, of which later ones win:{}\n", settings_files_in_words());
    page += "\nParameters, with value and origin (`chorus info NAME` explains one):\n";
    for (const Parameter& row : parameters()) page += "  " + setting(row);
    page += "\nCollective algorithms, by provider:\n";
    for (const AnyCatalog* operation : AnyCatalog::all())
        page += text("  {:<21} {}\n", operation->name, algorithms_by_provider(*operation));
    return page;
}

/// Checks the rules file and the forced algorithms as a job would. The job is made up, so that this process does not
/// take a rank's place if a launcher has started it.
void check_collective_settings() {
    Job job{.memory = create_job_memory(1, 1, false)};
    job.state = &job.memory.page->state(0);
    LinuxPlatform platform(job);
    Worker worker(platform, job);
    set_up_selection(worker);
}

}  // namespace

void info(Words words) {
    if (words.size() == 1 && words[0] == "--markdown") return print(manual());
    for (const std::string& warning : read_parameters_from_environment()) print_line("warning: " + warning);
    check_collective_settings();
    if (words.empty()) return print(overview());
    for (const std::string_view name : words) {
        if (name.starts_with('-')) fail(Err::arg, "info takes names of parameters, or --markdown alone, not {}", name);
        const Parameter& row = parameter(name);
        print(text("{}  {}\n  {} takes {}.\n", setting(row), row.help, row.variable(), valid_values(row)));
    }
}

}  // namespace chorus::cli
