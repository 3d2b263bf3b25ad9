#!/usr/bin/python3
# The system's Python, which has the system's matplotlib; the one on PATH may not.
"""Tests the benchmark driver's arithmetic, filters and reports on made-up samples."""

import subprocess
import sys
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

sys.dont_write_bytecode = True

from weftbench import analysis, cli, osu, plan, tables, units  # noqa: E402
from weftbench.analysis import FAR, NEAR, UNKNOWN, Figure, Key  # noqa: E402
from weftbench.families import DEFAULT_SEED, FAMILIES, draw_points  # noqa: E402
from weftbench.headline import ROWS  # noqa: E402
from weftbench.model import FLOOR, BenchError, Job, Point, Results, Sample, Setup  # noqa: E402
from weftbench.peers import Peer  # noqa: E402
from weftbench.suites import Selection, sweep_sizes  # noqa: E402

LATENCY = Point("latency", 8)
CROSSINGS = {NEAR: (50, 55), FAR: (210, 190), "moved": (50, 200)}


def sample(peer, value, where=NEAR, point=LATENCY, lower_bound=False):
    return Sample("table", Setup(1), point, peer, "time", value, lower_bound, CROSSINGS[where])


def comparison(samples, where=NEAR):
    return analysis.compare(samples)[Key("table", Setup(1), LATENCY, "time", where)]


def whole_table(speed_up_of_row):
    return [sample(peer, value, point=point) for row in ROWS for point in row.points
            for peer, value in (("weft", 1), ("ob1", speed_up_of_row(row)))]


def applications(speed_up_at, seed=DEFAULT_SEED, where=NEAR, weft="weft"):
    return [Sample("applications", Setup(1), point, peer, "time", value, crossing=CROSSINGS[where])
            for point in draw_points(seed)
            for peer, value in ((weft, 12 / speed_up_at(point)), ("ob1", 12))]


def plottable_results():
    variant = "weft <&> $1.2345$"
    sweep = [sample(peer, 1 + size, point=Point("stream", size)) for size in sweep_sizes(4096)
             for peer in (variant, "ob1")]
    return Results(peers={"weft": "", variant: "", "ob1": ""},
                   samples=whole_table(lambda row: 2) + applications(lambda _: 3) + sweep)


def family_table(samples, wefts=("weft",)):
    comparisons = analysis.compare(samples)
    return tables.summary_table(analysis.summarise_families, comparisons, 1, list(wefts))


class Sizes(unittest.TestCase):
    def test_sizes_are_read_as_people_type_them(self):
        for text, size in (("0", 0), ("8B", 8), ("1k", 1024), (" 64 KiB", 65536), ("4k+1", 4097),
                           ("1M-1", 1048575), ("2mb", 2097152), ("1g", 1073741824)):
            self.assertEqual(units.parse_size(text), size)

    def test_other_text_is_refused(self):
        for text in ("", "k", "-1", "1.5k", "8x", "2g", "0-1"):
            self.assertRaises(ValueError, units.parse_size, text)

    def test_no_two_sizes_of_a_sweep_print_alike(self):
        for size in sweep_sizes(64 * units.MIB):
            self.assertEqual(units.parse_size(units.format_size(size).replace(",", "")), size)


class SpeedUps(unittest.TestCase):
    def test_placement_needs_the_same_answer_before_and_after(self):
        found = [analysis.placement(crossing) for crossing in (*CROSSINGS.values(), (0, 0))]
        self.assertEqual(found, [NEAR, FAR, None, UNKNOWN])

    def test_speed_up_is_the_best_peers_median_over_wefts(self):
        samples = [sample("weft", value) for value in (1, 2, 90)]
        samples += [sample("ob1", value) for value in (1, 8, 9)] + [sample("ucx", 6)]
        self.assertEqual(comparison(samples).speed_up(), Figure(3))

    def test_a_variant_of_weft_is_no_peer(self):
        samples = [sample("weft", 2), sample("weft wait_mode=spin", 1), sample("ob1", 4)]
        self.assertEqual(comparison(samples).speed_up(), Figure(2))
        self.assertEqual(comparison(samples).speed_up("weft wait_mode=spin"), Figure(4))

    def test_the_floor_is_no_peer(self):
        samples = [sample("weft", 2), sample(FLOOR, 1), sample("ob1", 4)]
        self.assertEqual(comparison(samples).speed_up(), Figure(2))

    def test_near_and_far_never_mix(self):
        samples = [sample("weft", 1), sample("ob1", 2), sample("weft", 4, FAR),
                   sample("ob1", 3, FAR), sample("ucx", 0.1, "moved")]
        self.assertEqual(comparison(samples, NEAR).speed_up(), Figure(2))
        self.assertEqual(comparison(samples, FAR).speed_up(), Figure(0.75))

    def test_a_best_peer_seen_only_in_the_other_placement_is_flagged(self):
        samples = [sample("weft", 1), sample("ob1", 9), sample("ob1", 9, FAR),
                   sample("ucx", 2, FAR)]
        self.assertTrue(comparison(samples, NEAR).incomplete)
        self.assertFalse(comparison(samples, FAR).incomplete)

    def test_a_peers_bound_bounds_the_speed_up_and_wefts_gives_none(self):
        bounded_peer = [sample("weft", 1), sample("ob1", 5, lower_bound=True)]
        self.assertEqual(comparison(bounded_peer).speed_up(), Figure(5, lower_bound=True))
        bounded_weft = [sample("weft", 1, lower_bound=True), sample("ob1", 5)]
        self.assertIsNone(comparison(bounded_weft).speed_up())

    def test_a_row_is_judged_by_its_worst_point(self):
        row = next(row for row in ROWS if len(row.points) == 2)
        samples = [sample(peer, value, point=point) for point, rival in zip(row.points, (8, 0.5))
                   for peer, value in (("weft", 1), ("ob1", rival))]
        result = analysis.judge_row(analysis.compare(samples), row, 1, NEAR)
        self.assertEqual(result.worst, Figure(0.5))
        self.assertAlmostEqual(result.mean, 2)

    def test_depth_cannot_hide_the_other_rows(self):
        samples = whole_table(lambda row: 2 ** 7 if row.is_depth else 1)
        table = tables.summary_table(analysis.summarise_table, analysis.compare(samples), 1,
                                     ["weft"])
        self.assertRegex(table, r"geometric mean +\| +2\.00 \|")  # 2 rows of 14.
        self.assertRegex(table, r"without depth +\| +1\.00 \|")
        self.assertRegex(table, r"latency, 8 B +\| +1\.00 \|")
        self.assertRegex(table, r"exact +\| +128 \|")

    def test_osu_bandwidth_becomes_time_per_message(self):
        self.assertEqual(osu.parse_osu_times("osu_bw", ["# Size MB/s", "", "1024  512.00"]),
                         {1024: 2})
        self.assertEqual(osu.parse_osu_times("osu_latency", ["8  0.25"]), {8: 0.25})

    def test_osu_validation_needs_a_pass_at_every_size(self):
        self.assertTrue(osu.passed_validation(["# Size  Validation", "8  0.2  Pass"]))
        for lines in ([], ["8  0.2"], ["8  0.2  Pass", "16  0.2  Fail"]):
            self.assertFalse(osu.passed_validation(lines))


class Applications(unittest.TestCase):
    def test_a_seed_gives_the_same_sizes_on_one_host_and_two_and_another_seed_others(self):
        def drawn(**seed):
            return [job.points for job in Selection(suites=("applications",), **seed).jobs()]

        self.assertEqual(drawn(), [draw_points(DEFAULT_SEED)] * 2)
        self.assertEqual(drawn(seed=7), [draw_points(7)] * 2)
        self.assertNotEqual(drawn(seed=7), drawn())

    def test_every_seed_spans_each_familys_range(self):
        for seed in range(100):
            for family, (least, greatest) in FAMILIES.items():
                low, middle, high = (size for case, size in draw_points(seed) if case == family)
                third = (greatest / least) ** (1 / 3)
                ladder = [least, low, round(least * third), middle, round(greatest / third), high,
                          greatest]
                self.assertEqual(ladder, sorted(ladder))

    def test_sizes_replace_only_those_in_bytes(self):
        job, = Selection(cases=("cold", "points"), sizes=(units.MIB,), hosts=(1,)).jobs()
        edges = [point for point in draw_points(DEFAULT_SEED) if point.case == "points"]
        self.assertEqual(job.points, (("cold", units.MIB), *edges))

    def test_a_size_is_written_in_its_cases_unit(self):
        written = [str(Point(case, 1024)) for case in ("cold", "late", "rows", "barrier")]
        self.assertEqual(written, ["cold 1 KiB", "late 1,024 µs", "rows 1024 × 1024", "barrier"])

    def test_a_family_has_the_mean_of_its_points_and_the_families_weigh_the_same(self):
        first = draw_points(DEFAULT_SEED)[0]
        table = family_table(applications(lambda point: 8 ** 10 if point == first else 1))
        self.assertRegex(table, r"cold +\| +1,024 \|")
        self.assertRegex(table, r"geometric mean +\| +2\.00 \|")

    def test_runs_with_different_seeds_pool(self):
        table = family_table(applications(lambda _: 1) + applications(lambda _: 4, seed=7))
        self.assertRegex(table, r"cold +\| +2\.00 \|")

    def test_each_variant_has_a_column(self):
        samples = applications(lambda _: 2) + applications(lambda _: 3, weft="weft other")
        self.assertRegex(family_table(samples, ("weft", "weft other")),
                         r"geometric mean +\| +2\.00 \| +3\.00 \|")

    def test_a_point_that_missed_a_placement_marks_its_family_and_the_mean(self):
        table = family_table(applications(lambda _: 2) + applications(lambda _: 3, where=FAR)[2:])
        for title, far in (("cold", r"3\.00\?"), ("late", r"3\.00"), ("mean", r"3\.00\?")):
            self.assertRegex(table, rf"{title} +\| +2\.00 \| +{far} \|")

    def test_some_of_the_families_have_no_overall_mean(self):
        self.assertNotIn("mean", family_table(applications(lambda _: 2)[:6]))


class Filters(unittest.TestCase):
    def test_cases_and_sizes_make_one_job(self):
        jobs = Selection(cases=("latency", "stream"), sizes=(8, 99), hosts=(1,), rounds=2).jobs()
        self.assertEqual([(job.suite, job.setup, job.rounds) for job in jobs],
                         [("table", Setup(1), 2)])
        self.assertEqual(jobs[0].points,
                         (("latency", 8), ("latency", 99), ("stream", 8), ("stream", 99)))

    def test_sizes_are_not_taken_for_depths(self):
        jobs = Selection(cases=("depth-posted",), sizes=(8,), hosts=(1,)).jobs()
        self.assertEqual(jobs[0].points, (("depth-posted", 65536),))

    def test_an_empty_selection_is_an_error(self):
        self.assertRaises(BenchError, Selection(suites=("rails",), hosts=(1,)).jobs)


class Planning(unittest.TestCase):
    def setUp(self):
        jobs = Selection(cases=("latency",), sizes=(8, 99), hosts=(1,), rounds=2).jobs()
        self.launches, = plan.Plan(jobs, [Peer("weft", None), Peer("ob1", None)]).jobs

    def test_rounds_start_with_different_peers(self):
        self.assertEqual([peer.name for _, peer in self.launches], ["weft", "ob1", "ob1", "weft"])

    def test_named_peers_join_any_job_that_has_rivals_but_the_floor_only_its_own(self):
        peers = [Peer(name, None) for name in ("weft", "ob1", "ucx", FLOOR)]
        for listed, named, rivals in ((None, False, ["ob1", "ucx"]), (None, True, ["ob1", "ucx"]),
                                      (("ob1",), False, ["ob1"]), (("ob1",), True, ["ob1", "ucx"]),
                                      ((), True, []), ((FLOOR,), False, [FLOOR])):
            job = Job("table", Setup(2), (LATENCY,), rounds=1, peers=listed)
            self.assertEqual([peer.name for peer in plan.entrants(job, peers, named)],
                             ["weft", *rivals])

    def test_a_peer_repeats_only_the_points_that_missed_the_present_placement(self):
        samples = [sample("weft", 1, FAR), sample("weft", 1, NEAR, Point("latency", 99)),
                   sample("ob1", 1, NEAR)]
        job, peer = plan.catch_up(self.launches, samples)
        self.assertEqual((peer.name, job.points), ("weft", (LATENCY,)))
        self.assertIsNone(plan.catch_up(self.launches, [*samples, sample("weft", 1, NEAR)]))


class Reports(unittest.TestCase):
    def test_pooling_keeps_every_sample_and_any_failure(self):
        pooled = Results(samples=[sample("weft", 1)], weft_messages={"shm": 1})
        pooled.add(Results(samples=[sample("weft", 2)], weft_messages={"shm": 2}, weft_failed=True))
        self.assertEqual(pooled, Results(samples=[sample("weft", 1), sample("weft", 2)],
                                         weft_messages={"shm": 3}, weft_failed=True))

    def test_results_survive_json(self):
        results = plottable_results()
        with tempfile.TemporaryDirectory() as directory:
            results.save(Path(directory, "results.json"))
            self.assertEqual(Results.load(Path(directory, "results.json")), results)

    def test_tables_are_written_without_matplotlib(self):
        with tempfile.TemporaryDirectory() as directory:
            saved = Path(directory, "results.json")
            plottable_results().save(saved)
            bench = Path(__file__).with_name("bench")
            # -S hides every installed package.
            done = subprocess.run([sys.executable, "-E", "-S", bench, "--report", saved,
                                   "--output", directory], capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertIn("no matplotlib", done.stderr)
            self.assertIn("application traffic", saved.with_suffix(".md").read_text("utf-8"))


@unittest.skipUnless(find_spec("matplotlib"), "needs matplotlib")
class Plots(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.drawn = cli.plots_if_possible(plottable_results())

    def texts(self, name):
        return set(ElementTree.fromstring(self.drawn[name]).itertext())

    def test_only_what_was_measured_is_drawn(self):
        self.assertEqual(list(self.drawn),
                         ["speed-up-one-host.svg", "table-stream-one-host-near.svg"])

    def test_the_speed_up_plot_has_every_row_and_family(self):
        self.assertLessEqual({*(row.title for row in ROWS), *FAMILIES, "geometric mean", "3.00"},
                             self.texts("speed-up-one-host.svg"))

    def test_a_variants_name_is_written_as_it_is(self):
        self.assertIn("<&> $1.2345$", self.texts("table-stream-one-host-near.svg"))

    def test_the_same_results_give_the_same_files(self):
        self.assertEqual(cli.plots_if_possible(plottable_results()), self.drawn)


if __name__ == "__main__":
    unittest.main()
