"""mpiexec inside an allocation of a real Slurm."""

import unittest

import shell
from jobs import PROBE, Behaviour, JobTest
from slurm import Slurm


class InAllocation(JobTest):
    @classmethod
    def setUpClass(cls):
        cls.slurm = Slurm()
        cls.addClassCleanup(cls.slurm.close)

    def setUp(self):
        super().setUp()
        self.env |= self.slurm.env
        self.launch = (*self.slurm.enter, "salloc", "--quiet", "--ntasks=3", shell.MPIEXEC)

    test_text = Behaviour.test_arguments_and_variables_stay_text
    test_input = Behaviour.test_megabytes_of_input_reach_a_slow_reader_exactly
    test_prompt = Behaviour.test_a_prompt_without_a_newline_is_shown

    def test_the_allocation_gives_the_ranks_and_srun_starts_them(self):
        lines = self.lines("sh", "-c", f"{PROBE} hello && echo step $SLURM_STEP_ID")
        self.assertEqual(lines, ["0 of 3 in 0", "1 of 3 in 0", "2 of 3 in 0", *["step 0"] * 3])

    def test_variables_that_steer_srun_are_left_to_the_ranks(self):
        steering = {"SLURM_LABELIO": "1", "SRUN_CPUS_PER_TASK": "999"}
        self.assertEqual(self.lines("-n", 1, "printenv", *steering, env=steering), ["1", "999"])

    def test_a_failure_is_named(self):
        self.assert_fails((PROBE, "fail", "abort", 7), 7, f"rank 2 on {self.slurm.host} aborted")

    def test_a_batch_script_runs_its_own_nodes_ranks_directly(self):
        output = shell.scratch_folder(self.addCleanup) / "output"
        script = f"{shell.MPIEXEC} sh -c '{PROBE} hello && echo step ${{SLURM_STEP_ID-none}}'"
        self.launch = (*self.slurm.enter, "sbatch", "--quiet", "--wait", "--ntasks=2", f"--output={output}")
        self.lines("--wrap", script)
        self.assertEqual(sorted(output.read_text().splitlines()), ["0 of 2 in 0", "1 of 2 in 0", *["step none"] * 2])


if __name__ == "__main__":
    unittest.main()
