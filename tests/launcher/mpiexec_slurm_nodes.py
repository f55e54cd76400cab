"""mpiexec in jobs of a real Slurm with three nodes."""

import os
import shlex
import shutil
import signal
import unittest
from pathlib import Path

import shell
from cluster import wait_until
from jobs import PROBE, WAITER, AgentBehaviour, JobTest, parent_of
from slurm import ThreeNodes

# Each rank's node, step, CPUs and GPUs.
SHARE = (
    "sh",
    "-c",
    "echo $CHORUS_JOB_RANK $SLURMD_NODENAME step=$SLURM_STEP_ID "
    "$(sed -n 's/Cpus_allowed_list:\\t//p' /proc/self/status) gpus=$CUDA_VISIBLE_DEVICES",
)
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


@unittest.skipUnless({0, 1} <= os.sched_getaffinity(0), "Slurm's nodes have CPUs 0 and 1")
class OnThreeNodes(JobTest):
    @classmethod
    def setUpClass(cls):
        cls.slurm = cls.enterClassContext(ThreeNodes())

    def setUp(self):
        super().setUp()
        self.env |= self.slurm.env
        self.launch = (*self.slurm.enter, "salloc", "--quiet", "--nodes=3", "--ntasks-per-node=1", shell.MPIEXEC)
        self.folder = shell.scratch_folder(self.addCleanup)
        self.folder.chmod(0o777)

    def batch(self, request, *commands, user=()):
        """The output and errors of a script's commands, in order of their text. `sbatch --wait` takes seconds."""
        script = self.folder / "script"
        done = self.folder / "done"
        lines = [command if isinstance(command, str) else shlex.join(map(str, command)) for command in commands]
        script.write_text("\n".join(["#!/bin/sh", *(f"{line} || echo status $?" for line in lines), f"touch {done}\n"]))
        words = (*user, "sbatch", "--output=output", *request.split(), script)
        submitted = self.slurm.run(*words, env=self.env, cwd=self.folder)
        self.assertEqual(submitted.returncode, 0, submitted.stderr)
        wait_until(done.exists, "the batch job")
        done.unlink()
        return sorted((self.folder / "output").read_text().splitlines())

    def assert_shares(self, lines, *gpus_by_node):
        """One step, in which each of a node's two ranks has a core of its own, and all the node's GPUs."""
        fields = [line.split() for line in lines]
        self.assertEqual([len(one) for one in fields], [5] * 2 * len(gpus_by_node), lines)
        for node, gpus in enumerate(gpus_by_node):
            first, second = fields[2 * node : 2 * node + 2]
            for one in (first, second):
                self.assertEqual((one[1], one[2], one[4]), (self.slurm.nodes[node], "step=0", f"gpus={gpus}"), lines)
            self.assertNotEqual(first[3], second[3], lines)

    test_text = AgentBehaviour.test_arguments_and_variables_stay_text
    test_cards = AgentBehaviour.test_ranks_exchange_cards_and_share_a_secret

    def test_ranks_get_whole_nodes_whatever_the_job_asks_for(self):
        for request, gpus in (
            ("--hint=nomultithread", ""),
            ("--threads-per-core=1 --gres=gpu:2", "0,1"),
            ("--gpus=6", "0,1"),
            ("--gpus-per-task=1", "0,1"),
        ):
            with self.subTest(request):
                self.assert_shares(self.batch(f"-N3 -n6 {request}", (shell.MPIEXEC, *SHARE)), gpus, gpus, gpus)

    def test_so_do_an_ordinary_users(self):
        mpiexec = shutil.copy(shell.MPIEXEC, self.folder)
        for request in ("--hint=nomultithread --gpus=6", "--gpus-per-task=1"):
            with self.subTest(request):
                lines = self.batch(f"-N3 -n6 {request}", (mpiexec, *SHARE), user=NOBODY)
                self.assert_shares(lines, "0,1", "0,1", "0,1")
                self.assertEqual((self.folder / "output").stat().st_uid, 65534)

    def test_a_spawned_job_gets_the_slots_that_are_free(self):
        lines = self.batch(
            "-N2 -n4 --ntasks-per-node=2",
            (shell.MPIEXEC, "-n", 1, PROBE, "spawn", "system", "printenv SLURMD_NODENAME"),
        )
        self.assertEqual(lines, [self.slurm.nodes[0], self.slurm.nodes[1], self.slurm.nodes[1]])

    def test_nodes_may_have_different_numbers_of_gpus(self):
        count = ("sh", "-c", "echo $SLURMD_NODENAME $SLURM_GPUS_ON_NODE")
        for request in ("--gpus=5", "--gpus-per-task=1"):
            lines = self.batch(f"-N3 -n5 {request}", (shell.MPIEXEC, "-ppn", 1, *count))
            self.assertEqual(sorted(line.split()[1] for line in lines), ["1", "2", "2"], lines)

    def test_a_heterogeneous_job_is_one_world(self):
        lines = self.batch(
            "-N2 -n4 -w n1,n2 : -N1 -n2 -w nodeBig3 --gpus-per-task=1",
            (shell.MPIEXEC, *SHARE),
            (shell.MPIEXEC, "-n", 4, PROBE, "hello", ":", "-n", 2, PROBE, "hello"),
            (shell.MPIEXEC, "--host", "nodeBig3", "sh", "-c", "echo only $SLURMD_NODENAME"),
        )
        self.assert_shares([line for line in lines if "step=" in line], "", "", "0,1")
        others = [*(f"{rank} of 6 in {rank // 4}" for rank in range(6)), "only nodeBig3"]
        self.assertEqual([line for line in lines if "step=" not in line], others)

    def test_some_of_the_nodes_may_be_named_in_any_case(self):
        where = ("sh", "-c", "echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES $SLURM_NTASKS")
        lines = self.batch(
            "-N3 -n6 --gpus=6",
            "scontrol show hostnames | tail -n 2 >hosts",
            (shell.MPIEXEC, "--hostfile", "hosts", *where),
            (shell.MPIEXEC, "--host", "n1,n9", "true"),
        )
        refusal = "mpiexec: n9 is not in the Slurm allocation; `--launcher ssh` reaches other hosts"
        self.assertEqual(lines, [refusal, "n2 0,1 6", "nodeBig3 0,1 6", "status 1"])

    def test_an_mpiexec_that_is_one_task_of_a_step_is_not_confined_to_it(self):
        task = f'[ $SLURM_PROCID != 0 ] || exec {shell.MPIEXEC} "$@"'
        for nodes in (1, 2):
            command = ("srun", "--cpu-bind=cores", "sh", "-c", task, "task", *SHARE)
            lines = self.batch(f"-N{nodes} -n{2 * nodes}", command)
            self.assert_shares([line.replace("step=1", "step=0") for line in lines], *[""] * nodes)

    def test_variables_that_steer_srun_reach_only_the_ranks(self):
        steering = {"SLURM_CPU_BIND": "cores", "SLURM_STDOUTMODE": "none", "SRUN_OUTPUT": "none"}
        self.assertEqual(self.lines("printenv", *steering, env=steering), ["cores"] * 3 + ["none"] * 6)

    def test_agents_form_a_tree_and_a_lost_one_is_named(self):
        job = self.start("--set", "launch_fanout=1", "sh", "-c", WAITER)
        agents = [parent_of(pid) for pid in self.ready(job, 3)]
        sockets = [{link.readlink().name for link in Path(f"/proc/{pid}/fd").iterdir()} for pid in agents]
        self.assertEqual([sum(name.startswith("socket:") for name in names) for names in sockets], [2, 2, 1])
        os.kill(agents[2], signal.SIGKILL)
        status, _, errors = self.finish(job)
        self.assertEqual(status, 1)
        self.assertIn("mpiexec: lost the agent on nodeBig3", errors)

    def test_a_signal_to_every_task_of_the_step_reaches_each_rank_once(self):
        """That is what scancel sends under proctrack/cgroup. Under this cluster's, it also goes straight to ranks."""
        job = self.start("--set", "launch_fanout=1", PROBE, "signals")
        for rank in self.ready(job, 3):
            os.kill(parent_of(rank), signal.SIGUSR1)
            self.assertEqual(self.read_until(job, b"\n"), f"got {signal.SIGUSR1.value}\n")
        number = self.slurm.run("squeue", "--noheader", "--states=running", "--format=%A").stdout.strip()
        self.slurm.run("scancel", "--signal=TERM", f"{number}.0").check_returncode()
        self.assertEqual(self.finish(job)[:2], (143, f"got {signal.SIGTERM.value}\n" * 3))

    def test_a_step_that_slurm_refuses_is_named(self):
        result = self.slurm.run(shell.MPIEXEC, "--launcher", "slurm", "--host", "n8,n9", "true", env=self.env)
        self.assertEqual(result.returncode, 1)
        self.assertIn("mpiexec: cannot start the agent on n8 and 1 more: srun ended with status 1", result.stderr)


if __name__ == "__main__":
    unittest.main()
