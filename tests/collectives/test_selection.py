"""How a collective's algorithm is chosen, as a user sees it."""

import unittest

from probe import Probe


class Priorities(unittest.TestCase):
    def test_the_best_provider_fills_the_table_operation_by_operation(self):
        probe = Probe("barrier scan allreduce ordered allreduce")
        self.assertEqual(probe.providers, ["shared", "general", "shared", "shared"])
        self.assertEqual(probe.reasons[0], "built-in rule, at priority 50")
        self.assertEqual(probe.warnings, [])

    def test_one_rank_has_its_own_provider(self):
        self.assertEqual(Probe("barrier allreduce", ranks=1).providers, ["self", "self"])
        self.assertNotEqual(Probe("allreduce", ranks=1, CHORUS_COLL_SELF_PRIORITY=0).providers, ["self"])

    def test_priorities_are_parameters(self):
        self.assertEqual(Probe("barrier", CHORUS_COLL_GENERAL_PRIORITY=51).providers, ["general"])
        self.assertEqual(Probe("barrier", CHORUS_COLL_SHARED_PRIORITY=9).providers, ["general"])

    def test_messages_remain_the_last_resort(self):
        probe = Probe("barrier gather", CHORUS_COLL_SHARED_PRIORITY=0, CHORUS_COLL_GENERAL_PRIORITY=0)
        self.assertEqual(probe.providers, ["general", "general"])

    def test_the_crossover_is_the_last_size_that_is_linear(self):
        def chosen(ranks, **variables):
            return Probe("barrier bcast reduce", ranks, CHORUS_COLL_SHARED_PRIORITY=0, **variables).algorithms

        linear = ["linear"] * 3
        logarithmic = ["dissemination", "binomial", "binomial"]
        self.assertEqual(chosen(4), linear)
        self.assertEqual(chosen(5), logarithmic)
        self.assertEqual(chosen(5, CHORUS_COLL_CROSSOVER=5), linear)
        self.assertEqual(chosen(3, CHORUS_COLL_CROSSOVER=2), logarithmic)


class Forcing(unittest.TestCase):
    def test_a_variable_overrides_priorities_in_every_form(self):
        probe = Probe(
            "alltoall nonblocking alltoallv persistent alltoallw",
            CHORUS_COLL_ALLTOALL="bruck",
            CHORUS_COLL_ALLTOALLV=" Pairwise ",
            CHORUS_COLL_ALLTOALLW="shared",
            CHORUS_COLL_SHARED_PRIORITY=0,
        )
        self.assertEqual(probe.algorithms, ["bruck", "pairwise", "shared"])
        self.assertEqual(probe.reasons[1], "forced by CHORUS_COLL_ALLTOALLV")

    def test_info_overrides_a_variable_from_then_on(self):
        calls = "barrier coll_barrier=linear barrier CHORUS_COLL_BARRIER=auto barrier coll_barrier=linear barrier"
        probe = Probe(calls, CHORUS_COLL_BARRIER="dissemination")
        self.assertEqual(probe.algorithms, ["dissemination", "linear", "shared", "linear"])
        self.assertEqual(probe.reasons[1], "forced by the info key coll_barrier")

    def test_a_key_forces_only_its_own_operation(self):
        probe = Probe("coll_reduce=pipeline coll_scan=pipeline allreduce exscan reduce_scatter")
        self.assertEqual(probe.warnings, [])
        self.assertNotIn("forced", "".join(probe.reasons))

    def assert_one_warning(self, probe, *fragments):
        self.assertEqual(len(probe.warnings), 1, probe.said)
        for fragment in fragments:
            self.assertIn(fragment, probe.warnings[0])
        self.assertNotIn("forced", probe.reasons[-1])

    def test_an_unknown_algorithm_gets_one_warning_that_lists_the_valid_ones(self):
        probe = Probe("alltoall 5 alltoall", CHORUS_COLL_ALLTOALL="pairwize")
        self.assert_one_warning(probe, "'pairwize' (from CHORUS_COLL_ALLTOALL) does not exist", "linear", "pairwise")
        probe = Probe("coll_bcast=tree bcast 5 bcast")
        self.assert_one_warning(probe, "'tree' (from the info key coll_bcast) does not exist", "binomial")

    def test_a_failed_precondition_gets_one_warning(self):
        probe = Probe("allreduce ordered allreduce 5 allreduce", CHORUS_COLL_ALLREDUCE="ring")
        self.assert_one_warning(probe, "needs a commutative operation", "recursive_doubling")
        self.assertEqual(probe.algorithms[0], "ring")
        self.assert_one_warning(Probe("in_place alltoallv", CHORUS_COLL_ALLTOALLV="linear"), "does not work in place")
        self.assert_one_warning(Probe("bcast", CHORUS_COLL_BCAST="self"), "does not serve")
        probe = Probe("allreduce", CHORUS_COLL_ALLREDUCE="ring", CHORUS_REPRODUCIBLE=1)
        self.assert_one_warning(probe, "CHORUS_REPRODUCIBLE")

    def test_nothing_is_said_unasked(self):
        self.assertEqual(Probe("barrier bcast", CHORUS_LOG="", CHORUS_COLL_BCAST="linear").said, "")


class OpenMpiHabits(unittest.TestCase):
    def test_variables(self):
        for value, algorithm in [(0, "shared"), (1, "linear"), (2, "pairwise"), ("basic_linear", "linear")]:
            probe = Probe("alltoallv", OMPI_MCA_coll_tuned_alltoallv_algorithm=value)
            self.assertEqual((probe.algorithms, probe.warnings), ([algorithm], []))
        probe = Probe("barrier", OMPI_MCA_coll_basic_priority=100, OMPI_MCA_coll_basic_crossover=2)
        self.assertEqual(probe.algorithms, ["dissemination"])

    def test_our_own_variable_wins(self):
        probe = Probe("alltoallv", CHORUS_COLL_ALLTOALLV="windowed", OMPI_MCA_coll_tuned_alltoallv_algorithm=2)
        self.assertEqual(probe.algorithms, ["windowed"])

    def test_each_sibling_names_an_algorithm_that_exists(self):
        numbers = {
            "allgather": (2, 4),
            "allgatherv": (2, 3),
            "allreduce": (2, 3, 4, 6),
            "alltoall": (1, 2, 3, 4),
            "barrier": (1, 4),
            "bcast": (1, 3, 6, 9),
            "exscan": (1, 2),
            "gather": (1, 2),
            "reduce": (1, 3, 5, 7),
            "reduce_scatter": (1,),
            "reduce_scatter_block": (1,),
            "scan": (1, 2),
            "scatter": (1, 2),
        }
        for turn in range(4):
            given = {f"OMPI_MCA_coll_tuned_{name}_algorithm": own[turn % len(own)] for name, own in numbers.items()}
            self.assertEqual(Probe(" ".join(numbers), **given).reasons, [f"forced by {name}" for name in given])

    def test_a_number_that_has_no_algorithm_here_gets_the_warning(self):
        [warning] = Probe("bcast", OMPI_MCA_coll_tuned_bcast_algorithm=4).warnings
        self.assertIn("'4' (from OMPI_MCA_coll_tuned_bcast_algorithm) does not exist", warning)

    def test_flags(self):
        flags = ["--mca", "coll_tuned_alltoallv_algorithm", 2, "--mca", "coll_basic_priority", 100]
        probe = Probe("alltoallv barrier", flags=[*flags, "--mca", "coll_basic_crossover", 2])
        self.assertEqual((probe.algorithms, probe.warnings), (["pairwise", "dissemination"], []))

    def test_another_flag_gets_one_line(self):
        probe = Probe("barrier", flags=["--mca", "btl", "self,vader"])
        self.assertEqual((probe.status, len(probe.warnings)), (0, 1), probe.said)
        self.assertRegex(probe.warnings[0], "btl.*no effect")


if __name__ == "__main__":
    unittest.main()
