"""The page of `mpiexec --profile`, as headless Chromium draws it."""

import html
import json
import os
import re
import shutil
import unittest

import shell
from reports import HOSTILE_NAME, HOSTILE_NAME_SHOWN, HOSTILE_PLACE, data_in, run_job

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --window-size=1200,900"

# Runs after the page's own script, uses the page as a reader would, and leaves what it saw in the document.
READER = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((found) => found.textContent);
function tipAt(target, x, y) {
  const box = target.getBoundingClientRect();
  const point = { clientX: box.left + x * box.width, clientY: box.top + y * box.height };
  target.dispatchEvent(new MouseEvent("mousemove", point));
  return byId("tip").textContent;
}
const columns = all("#ranks .columns > div");
const seen = {
  title: document.title,
  command: texts("h1")[0],
  intruders: all("img, b, #x").length,
  scripts: document.scripts.length,
  columns: columns.length,
  narrowest: Math.min(...columns.map((column) => column.getBoundingClientRect().width)),
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  height: document.body.scrollHeight,
  algorithms: texts("#algorithms tbody td"),
  sizes: all("#message-sizes .columns > div").map((column) => tipAt(column, 0, 0)).filter((tip) => tip[0] !== "0"),
  cell: tipAt(all("canvas")[0], 2.5 / columns.length, 1.5 / columns.length),
  painted: all("canvas")[0].getContext("2d").getImageData(0, 1, 4, 1).data.filter((_, i) => i % 4 === 3).join(),
};
const steps = () => all("#paths .step").map((step) => step.textContent);
seen.steps = [steps()];
all("#paths button")[0]?.click();
seen.steps.push(steps());
byId("more").click();
seen.places = texts("#sites td.words");
byId("filter").value = "WANTED";
columns[1].click();
seen.chosen = [byId("rank").value, ...texts("#sites tbody td")];
document.body.dataset.seen = JSON.stringify(seen);
</script>"""


class Page(unittest.TestCase):
    def setUp(self):
        self.folder = shell.scratch_folder(self.addCleanup)
        self.page = self.folder / "report.html"

    def read(self, wanted="sendrecv"):
        browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        self.assertIsNotNone(browser, "this test needs Chromium")
        copy = self.folder / "read.html"
        copy.write_text(self.page.read_text().replace("</body>", READER.replace("WANTED", wanted) + "</body>"))
        flags = [
            *FLAGS.split(),
            f"--user-data-dir={self.folder}/browser",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        result = shell.run(browser, *flags, "--enable-logging=stderr", "--dump-dom", copy.as_uri(), timeout=200)
        self.assertNotRegex(result.stderr, "CONSOLE")  # An error in a script, or a request that the policy refuses.
        return json.loads(html.unescape(re.search(r'data-seen="([^"]*)"', result.stdout)[1]))

    def assert_usable(self, seen, height=2500):
        self.assertEqual((seen["intruders"], seen["scripts"], seen["overflow"]), (0, 3, 0))
        self.assertGreaterEqual(seen["narrowest"], 4)
        self.assertLess(seen["height"], height)

    def test_256_ranks_with_hostile_names(self):
        run_job("--profile", self.page, "-n", 256, "./profiled", "ring", HOSTILE_NAME)
        seen = self.read()
        self.assert_usable(seen)
        self.assertEqual(seen["command"], f"./profiled ring {HOSTILE_NAME_SHOWN}")
        self.assertEqual(seen["title"], f"{seen['command']} · MPI profile")
        self.assertIn(HOSTILE_NAME_SHOWN, seen["algorithms"])
        self.assertIn(HOSTILE_PLACE, seen["places"])
        self.assertEqual(seen["columns"], 256)
        opened, closed = seen["steps"]
        self.assertEqual((opened[0], len(opened) > 1, closed), ("main", True, ["main"]))
        self.assertEqual((seen["cell"], seen["painted"]), ("rank 1 to rank 2\n2.93 KiB", "255,0,255,0"))
        sizes = ["256 messages of 8 B or more, under 16 B", "768 messages of 512 B or more, under 1 KiB"]
        self.assertEqual(seen["sizes"], sizes)
        rank, call, _, _, _, _, calls, _, sent, _ = seen["chosen"]
        self.assertEqual((rank, call, calls, sent), ("1", "MPI_Sendrecv", "3", "2.93 KiB"))

    def test_a_job_with_groups(self):
        run_job("--profile", self.page, "-n", 514, "./profiled", "ring")
        seen = self.read()
        self.assert_usable(seen)
        self.assertEqual((seen["columns"], seen["cell"]), (172, "ranks 3-5 to ranks 6-8\n2.93 KiB"))
        rank, call, _, _, _, _, calls, _, sent, _ = seen["chosen"]
        self.assertEqual((rank, call, calls, sent), ("3", "MPI_Sendrecv", "9", "8.79 KiB"))

    def test_made_up_records_of_10000_ranks(self):
        from_ranks, from_agents = map(int, shell.output_of("./made_up_profile", self.page).split())
        self.assertLess(from_agents, from_ranks / 20)
        self.assertLess(self.page.stat().st_size, 20e6)
        sites = data_in(self.page)["sites"]
        self.assertEqual([site["total"][0] for site in sites], [10_000 * 1_000_000] * 600)
        cheapest = {f"MPI_Made_up_{number}" for number in range(1, 101)}
        self.assertEqual({site["call"] for site in sites if not site["ranks"]}, cheapest)
        seen = self.read(wanted="made_up_600")
        self.assert_usable(seen, height=3000)
        self.assertEqual((seen["columns"], seen["cell"]), (250, "ranks 40-79 to ranks 80-119\n40 GiB"))
        rank, call, _, _, _, time, calls, _, _, _ = seen["chosen"]
        self.assertEqual((rank, call, time, calls), ("40", "MPI_Made_up_600", "120 s", "40,000,000"))
        self.assertEqual(seen["algorithms"][3:6], ["(unnamed)", "2", "9,000"])


if __name__ == "__main__":
    unittest.main()
