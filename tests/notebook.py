"""The Jupyter kernel, as nbclient and jupyter_client see it. `.ci/notebook` runs this."""

import base64
import html
import os
import socket
import tempfile
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import nbformat
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "notebook"
PATIENCE = 60
SVG = "{http://www.w3.org/2000/svg}"
LOAD = "a = LOAD 'a.tsv' AS (shop:chararray, price:int);\n"

Message = dict[str, Any]


def texts(svg: str, tag: str) -> list[str]:
    return [element.text or "" for element in ElementTree.fromstring(svg).iter(SVG + tag)]


class Example(unittest.TestCase):
    def test_csv_and_rdf_become_a_table_and_charts(self) -> None:
        notebook = nbformat.read(EXAMPLE / "sales.ipynb", as_version=4)
        NotebookClient(notebook, timeout=PATIENCE, resources={"metadata": {"path": str(EXAMPLE)}}).execute()
        nbformat.validate(notebook)
        [table], [bars], [lines], [pie] = (cell.outputs for cell in notebook.cells if cell.cell_type == "code")

        self.assertNotIn("<b>", table.data["text/html"])
        self.assertIn("<b>Bold</b> Moves</td>", html.unescape(table.data["text/html"]))
        self.assertRegex(table.data["text/plain"], r"Salt & Stone +Folk")

        # Zeppelin shows only the HTML.
        self.assertIn(base64.b64encode(pie.data["image/svg+xml"].encode()).decode(), pie.data["text/html"])
        bars, lines, pie = (output.data["image/svg+xml"] for output in (bars, lines, pie))
        totals = ["Electronic: copies = 220", "Folk: copies = 580", "Jazz: copies = 460"]
        self.assertEqual(texts(bars, "title"), ["totals", *totals])
        self.assertLessEqual({"genre", "copies", "Folk", "0", "600"}, set(texts(bars, "text")))
        self.assertIn("3: copies = 370", texts(lines, "title"))
        self.assertIn("<b>Bold</b> Moves (17.5%)", texts(pie, "text"))
        self.assertNotIn("<b>", pie)


class Kernel(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "a.tsv").write_text("x\t1\nx\t2\ny\t5\n")
        (self.folder / "tmp").mkdir()
        environment = {**os.environ, "TMPDIR": str(self.folder / "tmp")}
        self.manager, self.client = start_new_kernel(kernel_name="freshet", cwd=str(self.folder), env=environment)

    def tearDown(self) -> None:
        self.client.stop_channels()
        self.manager.shutdown_kernel()
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def run_cell(self, code: str, interrupt_at: str | None = None) -> tuple[Message, list[Message]]:
        """The reply and the outputs. It interrupts the cell once that has printed the text."""
        outputs: list[Message] = []

        def take(message: Message) -> None:
            if message["msg_type"] not in ("status", "execute_input"):
                outputs.append({"kind": message["msg_type"], **message["content"]})
                if interrupt_at and interrupt_at in message["content"].get("text", ""):
                    self.manager.interrupt_kernel()

        return self.client.execute_interactive(code, output_hook=take, timeout=PATIENCE)["content"], outputs

    def printed(self, code: str) -> str:
        reply, outputs = self.run_cell(code)
        self.assertEqual(reply["status"], "ok", reply)
        return "".join(output["text"] for output in outputs)

    def test_an_error_points_into_its_cell_and_defines_nothing(self) -> None:
        self.printed(LOAD)
        reply, [error] = self.run_cell("%%meteor\n$b = $a;\n$c = transform $a into lenght(shop);")
        self.assertEqual((reply["status"], error["ename"]), ("error", "ScriptFault"))
        self.assertEqual(error["evalue"], "In[2]:3:24: unknown function `lenght`")
        self.assertEqual(error["traceback"][2].strip(" |"), "^^^^^^")
        self.assertIn("unknown variable `$b`", self.run_cell("%%meteor\ndisplay $b;")[0]["evalue"])

    def test_cells_that_wait_behind_an_error_do_not_run(self) -> None:
        self.client.execute("sh sleep 1 && false")
        self.client.execute("sh touch ran")
        replies = [self.client.get_shell_msg(timeout=PATIENCE) for _ in range(2)]
        while replies[0]["msg_type"] != "execute_reply":
            replies = [replies[1], self.client.get_shell_msg(timeout=PATIENCE)]
        self.assertEqual([reply["content"]["status"] for reply in replies], ["error", "aborted"])
        self.assertFalse((self.folder / "ran").exists())

    def test_an_interrupt_ends_the_cell_and_keeps_the_session(self) -> None:
        self.printed(LOAD)
        reply, _ = self.run_cell("sh echo started\nsh sleep 600", interrupt_at="started")
        self.assertEqual(reply["ename"], "Interrupted")
        self.assertEqual(self.printed("DUMP a;"), "(x,1)\n(x,2)\n(y,5)\n")

    def test_an_edited_cell_reuses_the_earlier_work(self) -> None:
        cell = LOAD + "t = FOREACH (GROUP a BY shop) GENERATE group, SUM(a.price) AS s;\nDUMP (FILTER t BY s > {});"
        self.assertEqual(self.printed(cell.format(0)), "(x,3)\n(y,5)\n")
        self.assertEqual(self.printed(cell.format(4)), "(y,5)\n")
        self.assertRegex(self.printed("%reuse"), r"parsed 0 rows, reused 3; resumed [1-9]")

    def test_a_windowed_display_is_updated_in_place(self) -> None:
        server = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        server.settimeout(PATIENCE)
        self.client.execute(
            f"""a = SOCKET_READ 'tcp://127.0.0.1:{server.getsockname()[1]}' AS (n:int);
            w = WINDOW a ROWS 2;
            DISPLAY (ACCUMULATE w GENERATE SUM(n) AS total);"""
        )
        shown = []
        with server.accept()[0] as feed:
            # The next window is sent only once the last one is on the screen.
            for lines in (b"1\n2\n10\n", b"20\n100\n"):
                feed.sendall(lines)
                while "data" not in (message := self.client.get_iopub_msg(timeout=PATIENCE))["content"]:
                    self.assertNotEqual(message["msg_type"], "error", message)
                shown.append(message)
        self.assertEqual([message["msg_type"] for message in shown], ["display_data", "update_display_data"])
        self.assertEqual(shown[0]["content"]["transient"], shown[1]["content"]["transient"])
        self.assertEqual([message["content"]["data"]["text/plain"].split()[2] for message in shown], ["3", "30"])

    def test_the_last_window_is_shown_without_updates_too(self) -> None:
        _, outputs = self.run_cell(LOAD + "DISPLAY (WINDOW a ROWS 2);")
        first, last = (output for output in outputs if output["kind"] == "display_data")
        self.assertIn(">y</td>", last["data"]["text/html"])
        self.assertEqual((outputs[-1]["transient"], outputs[-1]["data"]), (first["transient"], {}))

    def test_completion_and_help_count_characters(self) -> None:
        self.printed(LOAD)
        code = "-- é😀\nb = FILTER a BY pri > 1;"
        reply = self.client.complete(code, code.index(" > 1"), reply=True, timeout=PATIENCE)["content"]
        self.assertEqual((reply["matches"], code[reply["cursor_start"] : reply["cursor_end"]]), (["price"], "pri"))
        reply = self.client.inspect("%%meteor\n$b = pivot $a", 16, reply=True, timeout=PATIENCE)["content"]
        self.assertIn("around", reply["data"]["text/plain"])


if __name__ == "__main__":
    unittest.main()
