"""Rules files: what they choose, and how bad ones are refused."""

import json
import random
import unittest

from probe import Probe
from shell import scratch_folder

GOOD = """{
  "version": 1,
  "comment": "Measured in Zürich.",
  "rules": [
    {"operation": "bcast", "algorithm": "pipeline", "min_ranks": 3, "max_ranks": 4, "min_bytes": 24, "max_bytes": 36},
    {"operation": "bcast", "algorithm": "binomial"},
    {"operation": "allreduce", "algorithm": "ring"},
    {"operation": "allreduce", "algorithm": "reduce_bcast"},
    {"operation": "alltoallv", "algorithm": "pairwise", "max_ranks": 3}
  ]
}
"""


def with_rule(*lines, version=1):
    """A file whose one rule starts on line 3."""
    return f'{{"version": {version},\n"rules": [\n{{' + ",\n".join(lines) + "\n}]}\n"


BCAST = '"operation": "bcast", "algorithm": "linear"'
BAD = [
    ("", 1, "not valid JSON"),
    (GOOD.replace("36},", "36}"), 6, "not valid JSON"),
    (GOOD.replace("3}\n", "3},\n"), 10, "not valid JSON"),
    (GOOD[:-2], 10, "unexpected end of input"),
    (GOOD + "{}", 12, "not valid JSON"),
    (GOOD.encode("utf-16"), 1, "save it as UTF-8"),
    ("[" * 100_000, 1, "nested too deeply"),
    ("\n[]", 2, "the file is an array"),
    ('{"rules": []}', 1, 'the file has no "version"'),
    ('{"version": 1}', 1, 'the file has no "rules"'),
    ('{"tiers": {},\n"version": 3\n}', 2, "version is 3, but must be 1 or 2"),
    ('{"version": 1,\n"rule": []}', 2, 'unknown key "rule"; did you mean "rules"?'),
    ('{"version": 1,\n"rules": {}}', 2, "rules is an object, but must be an array"),
    ('{"version": 1, "rules": [\n7\n]}', 2, "a rule is 7"),
    (with_rule(f'"{"x" * 1_000_000}": 1'), 3, "xxx [...] xxx"),
    (with_rule('"operation": "bcast"'), 3, 'the rule has no "algorithm"'),
    (with_rule('"algorithm": "linear"', '"operation": "brcast"'), 4, 'did you mean "bcast"?'),
    (with_rule('"operation": "bcast"', '"algorithm": "ring"'), 4, 'bcast has no algorithm "ring"; it has self, '),
    (with_rule('"operation": "bcast"', '"algorithm": 2'), 4, "algorithm is 2, but must be a name"),
    (with_rule(BCAST, '"Operation": "scan"'), 4, '"operation" is given twice'),
    (with_rule(BCAST, '"max_byte": 1'), 4, 'did you mean "max_bytes"?'),
    (with_rule(BCAST, '"max_bytes": "4KiB"'), 4, 'max_bytes is "4KiB", but must be a whole number'),
    (with_rule(BCAST, '"max_bytes": [1]'), 4, "max_bytes is an array"),
    (with_rule(BCAST, '"min_ranks": -1'), 4, "min_ranks is -1"),
    (with_rule(BCAST, '"min_ranks": 2.5'), 4, "min_ranks is 2.5"),
    (with_rule(BCAST, f'"max_bytes": {2**63}'), 4, "below 2^63"),
    (with_rule(BCAST, '"max_bytes": 1e999'), 4, "number overflow"),
    (with_rule(BCAST, '"min_ranks": 5', '"max_ranks": 4'), 3, "min_ranks is 5, which is above max_ranks"),
    (with_rule('"operation": "alltoallv", "algorithm": "linear"', '"max_bytes": 9'), 4, "share no message size"),
    (with_rule(BCAST, '"min_nodes": 2'), 4, '"min_nodes" needs "version": 2'),
    (with_rule(BCAST, '"max_level": "rack"', version=2), 4, "must be cache, numa, socket, node or cluster"),
    (with_rule(BCAST, '"min_level": "node", "max_level": "numa"', version=2), 3, "min_level is above max_level"),
]


class Rules(unittest.TestCase):
    def setUp(self):
        self.path = scratch_folder(self.addCleanup) / "my rules.json"

    def probe(self, content, calls, ranks=3, **variables):
        self.path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Probe(calls, ranks, CHORUS_COLL_RULES=self.path, **variables)

    def test_the_first_rule_that_covers_a_call_counts_and_limits_are_inclusive(self):
        probe = self.probe(GOOD, "1 bcast 2 bcast 3 bcast 4 bcast alltoallv")
        self.assertEqual(probe.algorithms, ["binomial", "pipeline", "pipeline", "binomial", "pairwise"])
        self.assertEqual(probe.reasons[1], f"rules file {self.path}, line 5")
        for ranks, algorithm in [(2, "binomial"), (4, "pipeline"), (5, "binomial")]:
            self.assertEqual(self.probe(GOOD, "2 bcast", ranks).algorithms, [algorithm])

    def test_the_first_rule_counts_however_many_overlap(self):
        dice = random.Random(1)
        rules = [
            {"algorithm": dice.choice(("linear", "binomial", "pipeline")), "min_bytes": low, "max_bytes": low + length}
            for low, length in ((dice.randrange(500), dice.randrange(60)) for _ in range(60))
        ]
        rules += [{"algorithm": "linear", "min_bytes": 1000 + i, "max_bytes": 1000 + i} for i in range(200_000)]
        rules.append({"algorithm": "binomial"})
        lines = ",\n".join(json.dumps({"operation": "bcast"} | rule) for rule in rules)
        counts = range(1, 48)
        probe = self.probe(f'{{"version": 1, "rules": [{lines}]}}', " ".join(f"{count} bcast" for count in counts), 2)

        def line_for(size):
            covering = (rule.get("min_bytes", 0) <= size <= rule.get("max_bytes", size) for rule in rules)
            return next(line for line, covers in enumerate(covering, 1) if covers)

        self.assertEqual([int(reason.split()[-1]) for reason in probe.reasons], [line_for(12 * n) for n in counts])

    def test_a_rule_may_ask_for_nodes_and_a_level(self):
        rules = [
            {"algorithm": "pipeline", "min_nodes": 3},
            {"algorithm": "knomial", "min_level": "Cluster"},
            {"algorithm": "binomial", "max_level": "node", "max_nodes": 1},
        ]
        self.path.write_text(json.dumps({"version": 2, "rules": [{"operation": "bcast"} | rule for rule in rules]}))
        for hosts, algorithm in [("a,b,c", "pipeline"), ("a:2,b", "knomial"), ("a:3", "binomial")]:
            flags = ("--launcher", "fork", "--host", hosts, "--set", "interfaces=lo")
            self.assertEqual(Probe("bcast", 3, flags, CHORUS_COLL_RULES=self.path).algorithms, [algorithm])

    def test_an_endless_file_is_refused(self):
        self.assertIn("/dev/zero is larger than 64 MiB", Probe("bcast", 1, CHORUS_COLL_RULES="/dev/zero").said)

    def test_a_rule_whose_precondition_fails_gives_way_to_the_next(self):
        self.assertEqual(self.probe(GOOD, "allreduce ordered allreduce").algorithms, ["ring", "reduce_bcast"])

    def test_rules_rank_between_forcing_and_the_built_in_ones(self):
        probe = self.probe(GOOD, "bcast allreduce alltoallv", ranks=4, CHORUS_COLL_BCAST="linear")
        self.assertEqual([reason.split()[0] for reason in probe.reasons], ["forced", "rules", "built-in"])

    def test_files_as_editors_and_scripts_save_them(self):
        edits = [("\n", "\r\n"), ("[", "[ // Tuned."), ("24", "24.0"), ("36", "1e6")]
        for content in ["\ufeff" + GOOD, GOOD.upper(), *(GOOD.replace(*edit) for edit in edits)]:
            probe = self.probe(content, "2 bcast")
            self.assertEqual((probe.algorithms, probe.reasons), (["pipeline"], [f"rules file {self.path}, line 5"]))

    def test_a_bad_file_is_refused_with_its_line_and_cause(self):
        for content, line, cause in BAD:
            with self.subTest(cause):
                probe = self.probe(content, "bcast", ranks=1)
                self.assertNotEqual(probe.status, 0)
                self.assertIn(f"rules file {self.path}, line {line}: ", probe.said)
                self.assertIn(cause, probe.said)

    def test_a_file_that_cannot_be_read_is_refused(self):
        for path, cause in [(self.path, "No such file"), (self.path.parent, "Is a directory")]:
            probe = Probe("bcast", CHORUS_COLL_RULES=path)
            self.assertNotEqual(probe.status, 0)
            self.assertIn(f"cannot read the rules file {path}: {cause}", probe.said)


if __name__ == "__main__":
    unittest.main()
