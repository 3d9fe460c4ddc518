"""Plays the pages of weir view in headless Chromium. Every test also checks that the page said
nothing on the console and asked for nothing but itself.

    tools/dev test-viewer
"""

import json
import os
import shutil
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
from support import PATIENCE, ROOT, WeirTest, counting_loop, node  # noqa: E402 (needs that path)

LESSONS = ROOT / "examples/lessons"
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update"]

# Goes through every step of every run. What an edge shows to a node that is yet to fire must be
# what the scheduler then gives it. Returns the count of steps, and the edges that were wrong.
PLAY_ALL = """
  const wrong = [];
  let steps = 0;
  for (const run of page.scenes.flatMap((scene) => scene.orders.flat())) {
    const story = new Story(run);
    for (const {time} of story.steps) {
      const moment = story.momentAt(time);
      steps++;
      if (!run.error && page.nodes.some((node) => moment.stateOf(node) === 'stalled') &&
          !run.records.some(([kind]) => kind === 'stalled')) wrong.push([time, 'stalled']);
      for (const node of page.nodes.filter((node) => moment.stateOf(node) === 'waiting')) {
        const [ready] = story.records.get(`${node.id}@${moment.frames[node.frame].path}`) || [];
        node.inputs.forEach((input, i) => {
          const shown = moment.tokenOn(node, i);
          if (ready && shown !== null && !(node.role === 'merge' && ready.inputs[i] === null) &&
              `${shown}` !== `${ready.inputs[i]}`) wrong.push([time, node.name, input.name]);
        });
      }
    }
  }
  return [steps, wrong];
"""


class Page(WeirTest):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        cls.browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self):
        super().setUp()
        self.resize(1280, 720)
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
        self.browser.get("about:blank")
        self.browser.get_log("performance")

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])
        events = [json.loads(entry["message"])["message"]
                  for entry in self.browser.get_log("performance")]
        asked = [event["params"]["request"]["url"] for event in events
                 if event["method"] == "Network.requestWillBeSent"]
        self.assertTrue(asked)
        for url in asked:
            self.assertRegex(url, f"^{self.folder.as_uri()}/[^/]*html$|^data:")

    def resize(self, width, height):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def keep_still(self):
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-reduced-motion", "value": "reduce"}]})

    def view(self, graph, *options, link="", status=0):
        page = self.folder / f"{len(list(self.folder.iterdir()))}.html"
        self.weir("view", graph, *options, "-o", page, status=status)
        self.browser.get(page.as_uri() + link)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return " ".join(self.find(selector).text.split())

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def choose(self, name):
        self.browser.find_element("xpath", f"//button[.='{name}']").click()

    def box(self, name):
        return self.browser.execute_script(
            "return document.querySelector(`g[data-node='${nodesByName.get(arguments[0]).id}']`)",
            name)

    def states(self, *names):
        return [self.box(name).get_attribute("class").split()[1] for name in names]

    def values(self):
        return self.browser.execute_script("""return [...document.querySelectorAll(
            '.tag:not(.empty):not(.counter)')].map((tag) => tag.textContent)""")

    def test_stepping_by_button_key_and_slider(self):
        self.view(LESSONS / "02-switch-and-merge.json")
        self.assertEqual(self.states("x", "positive", "gate"), ["fed", "ready", "waiting"])
        self.assertIn("join = ?", self.text("#request"))
        self.find("#forward").click()
        self.press(Keys.ARROW_RIGHT, Keys.PAGE_DOWN)
        self.assertEqual(self.text("#where"), "Step 3 of 6 dead")
        self.assertIn("negated is dead, because its input gate:false is dead", self.text("#story"))
        self.assertEqual(self.states("gate", "negated", "half", "root", "join"),
                         ["live", "dead", "ready", "ready", "waiting"])
        self.assertEqual(self.text("#ready"), "Ready: root half")
        self.assertCountEqual(self.values(), ["9", "9", "true", "dead", "dead", "9"])
        self.press(Keys.ARROW_LEFT)
        self.find("#back").click()
        self.assertEqual(self.states("gate", "negated"), ["ready", "waiting"])
        slider = self.find("#slider")
        ActionChains(self.browser).click_and_hold(slider).move_by_offset(200, 0).release().perform()
        self.assertIn("join = 3", self.text("#request"))
        self.press(Keys.HOME)
        self.assertEqual(self.text("#where"), "Start")

    def test_play_goes_on_to_the_end_and_can_be_paused(self):
        self.view(LESSONS / "06-loop.json")
        self.press(" ")
        self.assertEqual(self.find("#play").get_attribute("aria-pressed"), "true")
        self.press(" ")
        self.assertEqual(self.find("#play").get_attribute("aria-pressed"), "false")
        self.find("#speed option:last-child").click()
        self.find("#play").click()
        WebDriverWait(self.browser, PATIENCE).until(lambda _: self.text("#where") == "End")
        self.assertEqual(self.find("#play").get_attribute("aria-pressed"), "false")

    def test_another_case_kills_the_other_branch(self):
        self.view(LESSONS / "02-switch-and-merge.json", link="#step=99")
        self.assertEqual(self.states("half", "root"), ["dead", "live"])
        self.choose("x = -8")
        self.assertEqual(self.states("half", "root"), ["live", "dead"])
        self.press("c")
        self.assertEqual(self.states("half", "root", "join"), ["dead"] * 3)

    def test_failed_pruned_and_stalled_have_signs_of_their_own(self):
        self.view(LESSONS / "05-guards.json", link="#step=99")
        names = ("x", "ok", "guard", "root", "careless")
        self.assertEqual(self.states(*names), ["fed", "live", "failed", "waiting", "pruned"])
        signs = {self.box(name).find_element("css selector", ".sign").get_attribute("d")
                 for name in names}
        self.assertEqual(len(signs), len(names))
        self.assertIn("x is negative", self.text("#story"))
        self.view(LESSONS / "11-stall.json", link="#step=99")
        self.assertEqual(self.states("i", "more", "done", "next"), ["live"] + ["stalled"] * 3)
        self.assertIn("done gave nothing", self.text("#request"))
        self.assertEqual(self.values().count("2"), 1)  # It does not reach iteration 1.

    def test_a_clicked_node_shows_its_doc_attributes_and_values(self):
        self.view(LESSONS / "06-loop.json", link="#step=99")
        self.box("limit").click()
        self.assertRegex(self.text("#panel"), "every iteration gets.*is_constant true")
        self.box("step").click()
        self.assertEqual(self.text("#history"), "Now dead iteration z 2 dead 1 2 0 1")
        self.choose("0")
        self.assertIn("step runs Add(0, 1) = 1", self.text("#story"))
        self.press(Keys.ESCAPE)
        self.assertFalse(self.find("#panel").is_displayed())

    def test_nan_and_infinities_are_marked_even_where_a_value_is_cut_short(self):
        self.view(self.graph(node("bad", "Log", [1] * 50 + [0, -1, -1]),
                             node("next", "Neg", "bad")), link="#step=1")
        self.assertEqual(self.values(), ["⚠ ⟨53⟩"])
        self.box("bad").click()
        self.assertEqual(self.text("#history mark"), "⚠ 2 NaN, 1 -Inf")

    def test_each_frame_shows_its_iteration(self):
        def counters():
            return [tag.get_attribute("textContent")
                    for tag in self.browser.find_elements("css selector", ".counter")]
        self.view(LESSONS / "07-nested-frames.json")
        self.assertEqual(counters(), ["outer: not entered", "inner: not entered"])
        self.view(LESSONS / "07-nested-frames.json", link="#step=15")
        self.assertEqual(counters(), ["outer: iteration 0", "inner: iteration 1"])
        self.view(LESSONS / "08-overlap.json", link="#order=2&step=30")
        self.assertRegex(counters()[0], r"\(oldest \d, newest \d\)")

    def test_a_frames_label_stays_in_sight_and_a_ready_node_says_where_it_is(self):
        self.keep_still()
        self.view(LESSONS / "07-nested-frames.json", link="#step=20")
        graph = self.find("#graph").rect
        self.assertLess(self.find(".frame").rect["y"], graph["y"])
        self.assertGreater(self.find(".counter").rect["y"], graph["y"])
        self.assertEqual(self.text("#ready"), "Ready: fork")
        self.view(LESSONS / "07-nested-frames.json", link="#step=1")
        self.assertEqual(self.text("#ready"), "Ready: i (iteration 0)")

    def test_init_nodes_are_not_drawn_as_pruned(self):
        self.view(LESSONS / "10-variables.json")
        self.assertEqual(self.states("reset", "balance"), ["init", "ready"])
        self.assertIn("before the first run", self.text("#story"))

    def test_all_that_follows_an_answer_is_folded(self):
        self.view(self.graph(node("a", "NoOp"), doc="Predict: Guess.\n\nAnswer: So.\n\nAnd so."))
        self.assertEqual(self.text("#doc"), "PredictGuess. Answer")
        self.find("summary").click()
        self.assertEqual(self.text("details"), "Answer So. And so.")

    def test_search_pan_and_zoom(self):
        self.view(LESSONS / "09-while.json")
        self.press("/", "COND/", Keys.ENTER, Keys.ENTER, Keys.ESCAPE, "0")
        self.assertEqual(self.text("#found"), "3 found")
        self.assertIn("grow/cond/", self.text("#panel h2"))
        box = self.box("x")
        before = box.rect
        ActionChains(self.browser).drag_and_drop_by_offset(box, 40, 30).perform()
        self.assertAlmostEqual(box.rect["x"], before["x"] + 40, delta=1)
        self.assertIn("grow/cond/", self.text("#panel h2"))  # A drag is no click.
        self.find("#zoom-in").click()
        self.assertGreater(box.rect["width"], 1.2 * before["width"])
        self.press("0")
        self.assertAlmostEqual(box.rect["x"], before["x"], delta=1)

    def test_the_step_stays_in_sight_and_legible(self):
        self.keep_still()
        for size, least in (((1280, 720), 30), ((360, 640), 19)):
            self.resize(*size)
            self.view(LESSONS / "09-while.json")
            self.assertEqual(self.browser.execute_script("""
                const lost = [];
                for (let step = 0; step < 38; step++) {
                  byId('forward').click();
                  const box = document.querySelector('.node.current .box');
                  const {x, y, width, height} = box.getBoundingClientRect();
                  const seen = document.elementFromPoint(x + width / 2, y + height / 2);
                  if (!box.parentNode.contains(seen) || height < arguments[0]) lost.push(step);
                }
                return lost""", least), [])

    def test_each_edge_of_a_switch_leaves_from_its_own_port(self):
        for lesson in ("04-control-edges", "07-nested-frames", "09-while"):
            self.view(LESSONS / f"{lesson}.json")
            edges = self.browser.execute_script("""
                const {nodes, edges} = new Picture();
                return edges.flatMap(({node, index, group}) => {
                  const {name, node: id, output} = node.inputs[index];
                  const port = nodes.find((drawn) => drawn.node.id === id).ports[output];
                  if (!port) return [];
                  const line = group.firstChild;
                  const {x} = new DOMPoint(port.getAttribute('x')).matrixTransform(
                      port.getScreenCTM());
                  const start = line.getPointAtLength(0).matrixTransform(line.getScreenCTM());
                  return [[name, port.textContent, x - start.x]];
                })""")
            self.assertGreater(len(edges), 1)
            for name, port, miss in edges:
                self.assertEqual(name.split(":")[1], port)
                self.assertAlmostEqual(miss, 0, delta=1)

    def test_the_picture_is_still_true_after_a_gap(self):
        self.view(self.graph(*counting_loop(50), node("middle", "Cast", "done", dtype="float32"),
                             node("grow", "While", "middle", cond="small", body="more"),
                             functions={name: {"inputs": ["v"], "outputs": ["r"],
                                               "nodes": [node("r", op, "v", by)]}
                                        for name, op, by in (("small", "Less", 99),
                                                             ("more", "Add", 1))}),
                  "--steps", 10, link="#step=6")
        self.assertRegex(self.text("#story"), r"^[\d,]+ steps are left out")
        self.press(Keys.END)
        self.assertEqual(self.states("done", "step", "middle"), ["live", "dead", "live"])
        self.assertEqual(self.text(".counter"), "loop: iteration 50, over")
        self.assertEqual(self.text("#ready"), "")

    def test_names_and_docs_stay_text(self):
        evil = "</script><!--<script>alert(1)</script><img src=x onerror=alert(1)>&lt;\"'\\ \u2028"
        names = [evil, "__proto__", "<svg/onload=alert(1)>", "a\x01`b"]
        loop = counting_loop(1)
        loop[0]["attrs"]["frame_name"] = "<b>&</b>"
        graph = self.graph(*({**node(name, "Const", value=evil), "doc": evil} for name in names),
                           *loop, node("guard", "Assert", False, "done", message=evil), doc=evil,
                           fetch=[*names, "^guard"], cases=[{"name": evil}, {"name": "b"}])
        self.view(graph, link="#step=99")
        self.box(evil).click()
        for selector in ("#panel h2", "#scenes button"):
            self.assertEqual(self.find(selector).get_attribute("textContent"), evil)
        for selector in ("#panel p", "#doc p"):
            self.assertEqual(self.find(selector).get_attribute("textContent"), evil.strip())
        self.assertIn("<img src=x", self.text("#story"))
        self.assertIn("<b>&</b>", self.find(".counter").get_attribute("textContent"))
        self.press(Keys.HOME, *[Keys.ARROW_RIGHT] * 20)
        self.assertEqual(len(self.browser.find_elements("css selector", "script, img")), 2)

    def test_the_course_is_linked_and_fits_a_projector_and_a_phone(self):
        lessons = sorted(LESSONS.glob("*.json"))
        self.weir("view", *lessons, "-o", ".")
        self.browser.get((self.folder / "index.html").as_uri())
        dark = "dark" in self.find("html").get_attribute("class")
        self.find("#theme").click()
        self.find("#contents a").click()
        self.assertNotEqual("dark" in self.find("html").get_attribute("class"), dark)
        for lesson in lessons:
            title = json.loads(lesson.read_text())["doc"].split("\n")[0]
            self.assertEqual(self.browser.title, title)
            self.assertFalse(self.find("#doc details").get_property("open"))
            for size in ((360, 640), (1024, 768), (1280, 720)):
                self.resize(*size)
                self.assertEqual(self.browser.execute_script("""
                    const play = byId('play').getBoundingClientRect();
                    return [document.documentElement.scrollWidth <= innerWidth,
                            play.bottom <= innerHeight]"""), [True, True])
            self.assertEqual(self.browser.execute_script(PLAY_ALL)[1], [])
            self.find("#home" if lesson == lessons[-1] else "#later").click()
        self.assertTrue(self.find("#contents").is_displayed())

    def test_edges_show_what_the_scheduler_delivers(self):
        for graph in sorted((ROOT / "tests/cases/random/loops").glob("*.json"))[:8]:
            self.view(graph, "--shuffles", 1)
            steps, wrong = self.browser.execute_script(PLAY_ALL)
            self.assertGreater(steps, 10)
            self.assertEqual(wrong, [], graph.name)

    def test_a_run_with_no_steps(self):
        self.view(self.graph(node("n", "Const", value=3), *counting_loop("n")), status=1)
        self.press(Keys.ARROW_RIGHT)
        self.assertIn("different frames", self.text("#story"))
        self.view(self.graph(), link="#case=-1&step=x")
        self.assertEqual(self.text("#where"), "Start")
