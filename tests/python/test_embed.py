"""What `dunnock embed` writes loads, compiles and runs."""

import struct
import subprocess

import numpy as np
import pytest

import dunnock
from command import COMMAND, report
from editing import ENGINES, command, extract, needs_command, open_net, save
from foldable_graphs import RandomGraph
from models import graph, tagged
from snippets import ROOT, snippets

pytestmark = needs_command

LIBRARY = COMMAND.parents[1] / "src/libdunnock.a"
LANGUAGES = {"c": ["cc", "-std=c11"], "cpp": ["c++", "-std=c++17"]}
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-trigraphs"]


def compile_and_run(folder, language, source, *flags):
    path, program = folder / f"main.{language}", folder / "main"
    path.write_text(source)
    subprocess.run([*LANGUAGES[language], *STRICT, path, "-o", program, *flags], check=True)
    return subprocess.run([program], check=True, capture_output=True, text=True).stdout.split()


def constant(language, name):
    return f"model_param_id{'_' if language == 'c' else '::'}{name}"


def words(*items):
    return b"".join(struct.pack("<f" if isinstance(item, float) else "<i", item) for item in items)


@pytest.mark.parametrize("seed", range(10))
def test_the_binary_graph_gives_the_same_results(tmp_path, seed):
    model = RandomGraph(seed, steps=24)
    text = save(tmp_path / "model.param", model.text(), model.weights)
    command("embed", text)
    for engine in ENGINES:
        old, new = (open_net(engine, path, tmp_path / "model.bin") for path in (text, tmp_path / "model.param.bin"))
        results = (extract(engine, net, {0: model.x}, old.output_indexes()) for net in (old, new))
        for want, got in zip(*results, strict=True):
            np.testing.assert_array_equal(got, want)


def test_each_kind_of_parameter_keeps_its_type(tmp_path):
    line = 'Mine m 1 1 x y 0=6 1=6.0 2=1,2 3=1.0,2 -23304=2,1,2.0 5=7, 6="a, 1" 7=abcde 8="" -23309=0 10="5" 31=3'
    command("embed", save(tmp_path / "model.param", graph(line, "Other o 0 0", "Mine n 0 0")))
    assert (tmp_path / "model.param.bin").read_bytes() == b"".join(
        [
            words(7767517, 4, 2, 16, 0, 1, 0, -233, 256, 1, 1, 0, 1, 0, 6, 1, 6.0, -23302, 2, 1, 2),
            words(-23303, 2, 1.0, 2.0, -23304, 2, 1, 2.0, -23305, 1, 7, -23406, 4) + b"a, 1",
            words(-23407, 5) + b"abcde\0\0\0" + words(-23408, 0, -23309, 0, -23410, 1) + b"5\0\0\0",
            words(31, 3, -233, 257, 0, 0, -233, 256, 0, 0, -233),
        ]
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_any_names_give_distinct_identifiers_and_stay_text(tmp_path, language):
    names = ["a.b", "a_b", "a-b", "a_b_2", "*/oops/*", "end\\", "??/", "é", "ü", "{}", "0", "\u202e"]
    lines = [f"My.Type same 1 1 x {name}" for name in names]
    command("embed", save(tmp_path / "model.param", graph(*lines)))
    wanted = {"BLOB_a_b": 2, "BLOB_a_b_2": 4, "BLOB_a_b_3": 1, "BLOB_a_b_4": 3, "BLOB_0": 11, "BLOB___oops__": 5}
    wanted |= {"LAYER_same": 1, "LAYER_same_12": 12, "TYPEINDEX_My_Type": 256}
    prints = "".join(f'printf("%d ", {constant(language, name)});' for name in wanted)
    headers = '#include "model.id.h"\n#include "model.mem.h"\n' * 2
    source = f"#include <stdio.h>\n{headers}int main(void) {{ {prints} return (int)model_bin_size; }}\n"
    assert compile_and_run(tmp_path, language, source) == [str(value) for value in wanted.values()]
    assert (tmp_path / "model.id.h").read_bytes().isascii()


PROGRAMS = {
    "c": """
        #include <dunnock/c_api.h>
        #include "model.id.h"
        #include "model.mem.h"
        int main(void) {
            float x[2] = {1, 10};
            dunnock_net* net;
            dunnock_extractor* ex;
            dunnock_mat *in, *out;
            const dunnock_shape shape = {.dims = 1, .w = 2};
            void* y;
            if (dunnock_mat_create(&in) || dunnock_mat_create(&out) || dunnock_mat_wrap(in, &shape, x, sizeof x) ||
                dunnock_net_create(&net) ||
                dunnock_net_load_param_bin_mem(net, model_param_bin, model_param_bin_size) ||
                dunnock_net_load_model_mem(net, model_bin, model_bin_size) || dunnock_extractor_create(net, &ex) ||
                dunnock_extractor_input_index(ex, model_param_id_BLOB_in0, in) ||
                dunnock_extractor_extract_index(ex, model_param_id_BLOB_out0, out, 0) ||
                dunnock_mat_data(out, &y, NULL)) return 1;
            printf("%g", *(const float*)y);
            return 0;
        }
    """,
    "cpp": next(snippets("cpp", [ROOT / "docs/optimize.md"])).code
    + 'int main() { float x[2] = {1, 10}; printf("%g", predict(dunnock::Mat(2, x))[0]); }\n',
}


@pytest.mark.skipif(not LIBRARY.exists(), reason="needs the static library")
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_program_runs_the_embedded_model(tmp_path, language):
    text = graph("InnerProduct fc 1 1 x out0 0=1 2=2").replace(" x", " in0")
    command("embed", save(tmp_path / "model.param", text, tagged([2, 0.25])))
    source = "#include <stdio.h>\n" + PROGRAMS[language]
    link = [LIBRARY, "-fopenmp", "-lstdc++", "-lm", "-ldl"]
    assert compile_and_run(tmp_path, language, source, f"-I{ROOT}/include", *link) == ["4.5"]


def test_the_arrays_hold_every_byte(tmp_path):
    weights = np.random.default_rng(1).bytes(70_001)
    command("embed", save(tmp_path / "model.param", graph("Mine m 1 1 x y"), weights))
    items = (tmp_path / "model.mem.h").read_text().split("{")[2].split("}")[0]
    assert bytes(int(item) for item in items.split(",")[:-1]) == weights


@pytest.mark.parametrize(
    ("output", "stem", "prefix"),
    [("", "v1.2", "v1_2"), ("face", "face", "face"), ('3d "*\n#x', '3d "*\n#x', "model_3d_____x")],
)
def test_the_output_names_the_files_and_the_identifiers(tmp_path, output, stem, prefix):
    folder = tmp_path / "src"
    folder.mkdir()
    source = save(tmp_path / "v1.2.param", graph("ReLU r 1 1 x y"))
    assert report("embed", source, "-o", folder / output)["prefix"] == prefix
    assert {path.name for path in folder.iterdir()} == {stem + end for end in (".param.bin", ".id.h", ".mem.h")}
    assert f" {prefix}_bin[]" in (folder / f"{stem}.mem.h").read_text()
    assert dunnock.Net().load_param_bin(str(folder / f"{stem}.param.bin")) == 0


@pytest.mark.parametrize(
    ("line", "weights", "cause"),
    [
        ("InnerProduct fc 1 1 x y 0=1 2=2", tagged([1]), "truncated"),
        ("Mine m 1 1 x y", b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        ("Reshape r 1 1 x y 6=-1,4", b"", "put an expression in quotes"),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(tmp_path, line, weights, cause):
    assert cause in command("embed", save(tmp_path / "model.param", graph(line), weights), status=1).stderr
    assert len(list(tmp_path.iterdir())) == 2
