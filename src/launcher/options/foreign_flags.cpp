// The flags of Open MPI, Hydra, Intel MPI and Cray's launcher that need no code of their own.
#include "launcher/options/flags.hpp"

namespace chorus::launcher {
namespace {

// clang-format off
constexpr Synonym synonym_table[] = {
    {"--pernode", "", "-ppn 1"},
    {"--npersocket", "N", "--map-by ppr:{}:socket"},
    {"--ppr", "N:LEVEL", "--map-by ppr:{}"},
    {"--bynode -rr", "", "--map-by node"},
    {"--byslot", "", "--map-by slot"},
    {"--bycore", "", "--map-by core"},
    {"--bysocket", "", "--map-by socket"},
    {"--bind-to-core", "", "--bind-to core"},
    {"--bind-to-socket", "", "--bind-to socket"},
    {"--bind-to-none", "", "--bind-to none"},
    {"--report-bindings", "", "--display bindings"},
    {"--display-map --display-devel-map -print-rank-map", "", "--display map"},
    {"--display-allocation --display-devel-allocation", "", "--display allocation"},
    {"--tag-output", "", "--output tag"},
    {"--timestamp-output -prepend-timestamp", "", "--output timestamp"},
    {"--merge-stderr-to-stdout", "", "--output merge"},
    {"-iface", "NAME", "--set tcp_interfaces={}"},
    {"-check_mpi", "", "--check"},
};

constexpr IdleFlag idle_table[] = {
    {"--allow-run-as-root", "", "Root may always run jobs."},
    {"--quiet -q --verbose -v -silent-abort -noconf", "", "A job that succeeds prints nothing of its own; --display says more."},
    {"-genvall -envall", "", "Ranks always inherit mpiexec's environment."},
    {"-genvnone -envnone", "", "Ranks inherit it all the same, as a remark says.", "ranks inherit mpiexec's environment; `env -i mpiexec` empties it"},
    {"-ordered-output --line-buffer", "", "Lines always stay whole."},
    {"--get-stack-traces --report-state-on-timeout", "", "--timeout always shows the ranks."},
    {"--prefix", "DIR", "Chorus is at the same path on every host."},
    {"--tmpdir", "DIR", "mpiexec makes no temporary files."},
    {"-rmk", "NAME", "The batch system is found from its variables."},
    {"-localhost -demux -topolib --pmi --personality --launch-agent", "NAME", "These choose among parts that mpiexec does without."},
    {"--noprefix --enable-orterun-prefix-by-default --hetero-nodes --novm --do-not-resolve", "", "mpiexec has no daemons or name look-ups to tune."},
    {"--leave-session-attached --debug-daemons --show-progress", "", "What agents print is always shown."},
    {"-disable-x -disable-hostname-propagation -enable-hostname-propagation -pmi-port", "", "These change how Hydra reaches its ranks."},
    {"--no-transfer --no-vni --single-node-vni", "", "mpiexec copies no files, and sets up no Slingshot network."},
};

constexpr RefusedFlag refused_table[] = {
    {"--max-restarts --continuous", "mpiexec restarts no rank; under --with-ft ulfm, the survivors can spawn others"},
    {"-membind --mem-bind", "memory comes from the NUMA domain that first touches it; for another policy, put numactl before the program", "none firsttouch local"},
    {"-gpus-per-proc --gpu-bind", "every rank sees all its host's GPUs; choose one by CHORUS_JOB_LOCAL_RANK", "auto none"},
    {"--xterm --debug --debugger --tv -gdb-args -gdba --stop-on-exec --stop-in-init --stop-in-app", "use --gdb RANK, or `chorus status` on the running job"},
    {"--output-proctable", "`chorus status` lists the ranks of a running job"},
    {"-aps -mps", "use --profile FILE.html"},
    {"-gtool -gtoolfile", "give those ranks a section of their own, as in `-n 1 TOOL ./program : -n 7 ./program`"},
    {"--tune --am", "put flags in a -configfile, and make a rules file for collectives with `chorus tune`"},
    {"--xml --xml-file", "use --output tag, or --output dir=DIR for a file for each rank"},
    {"--preload-binary --preload-files --transfer --set-cwd-to-session-dir", "mpiexec copies no files; put them where every host can read them"},
    {"-genvexcl -envexcl --unset-env", "put `env -u NAME` before the program"},
    {"--prepend-envar --append-envar", "give the whole value, as in -x PATH=DIR:$PATH"},
    {"-gwdir -gpath", "give -wdir or -path to each program"},
    {"-umask -gumask", "set it in a script around the program"},
    {"-enable-x", "use --launcher 'ssh -X'"},
    {"--ompi-server -nameserver", "published names reach only this machine; pass the port's name in a file"},
    {"--dvm --hnp --terminate --report-uri --report-events --max-vm-size", "there is no lasting daemon; run an mpiexec for each job"},
    {"--report-pid", "the shell has it in $! after `mpiexec ... &`"},
    {"--add-host --add-hostfile", "name all the hosts with --host or --hostfile"},
    {"-order-nodes --cartofile --slot-list", "list the hosts in the order that you want, or use --rankfile"},
    {"--display-topo", "hwloc's lstopo shows the machine, and --display map the ranks' CPUs"},
    {"-prot", "CHORUS_LOG=connect shows how each pair of ranks talks"},
    {"--runtime-options", "use the flag for each, such as --timeout or --do-not-launch"},
    {"--pset", "the process sets are mpi://WORLD and mpi://SELF; split by MPI_APPNUM instead"},
    {"--index-argv-by-rank", "a rank finds its number in CHORUS_JOB_RANK"},
    {"--report-child-jobs-separately", "a spawned job that fails ends its parents"},
    {"-info", "`chorus info` describes this installation"},
};
// clang-format on

}  // namespace

std::span<const Synonym> synonyms() { return synonym_table; }
std::span<const IdleFlag> idle_flags() { return idle_table; }
std::span<const RefusedFlag> refused_flags() { return refused_table; }

}  // namespace chorus::launcher
