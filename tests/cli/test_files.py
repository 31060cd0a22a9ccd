"""External data, and what becomes of the files round an output."""

import os
import random
import resource
import shutil
import signal
import stat
import subprocess
import time

import numpy as np
import onnx
import pytest
from helpers import IDLE_RULES, REGRAFT, all_nodes, load, parse, rewrite_nothing
from onnx import TensorProto, numpy_helper


def make_model(seed=0, size=20_000):
    """Weights in the main graph, in a branch, in an attribute and in a function."""
    model = parse(
        f"""g (float[{size}] x, bool c) => (float[{size}] y) <float w = {{0}}> {{
          k = Constant <value = float {{0}}> ()
          a = local.F(x)
          y = If(c) <then_branch = t () => (float[{size}] r) <float v = {{0}}> {{ r = Sum(a, v, w) }},
                     else_branch = e () => (float[{size}] r) {{ r = Add(a, k) }}>
        }}
        <domain: "local", opset_import: ["": 18]>
        F (p) => (q) {{ f = Constant <value = float {{0}}> () q = Add(p, f) }}""",
        domains=', "local": 1',
    )
    generator = np.random.default_rng(seed)
    for name, tensor in zip("wvkf", tensors(model), strict=True):
        tensor.CopyFrom(numpy_helper.from_array(generator.random(size, np.float32), name))
    return model


def tensors(model):
    nodes = [*all_nodes(model.graph), *model.functions[0].node]
    attributes = [attribute for node in nodes for attribute in node.attribute]
    nested = [tensor for attribute in attributes for tensor in attribute.g.initializer]
    return [*model.graph.initializer, *nested, *(attribute.t for attribute in attributes if attribute.HasField("t"))]


def weights(model):
    return [tensor.raw_data for tensor in tensors(model)]


WEIGHTS = weights(make_model())


def save(path, model=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"location": "weights.bin", "convert_attribute": True, **options}
    onnx.save(model or make_model(), path, save_as_external_data=True, **options)
    return path


def edit_entries(path, **entries):
    """Set the first weight's external_data entries. None removes one."""
    model = onnx.load(path, load_external_data=False)
    tensor = model.graph.initializer[0]
    merged = {entry.key: entry.value for entry in tensor.external_data} | entries
    del tensor.external_data[:]
    for key, value in merged.items():
        if value is not None:
            tensor.external_data.add(key=key, value=str(value))
    path.write_bytes(model.SerializeToString())


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("one_file", [True, False])
def test_external_data_goes_with_the_output(one_file, tmp_path):
    source = save(tmp_path / "in" / "m.onnx", all_tensors_to_one_file=one_file)
    edit_entries(source, offset=None, length=None)
    rewrite_nothing(source, tmp_path / "out.onnx")
    shutil.rmtree(source.parent)
    assert names(tmp_path) == ["out.onnx", "out.onnx.data"]
    assert (tmp_path / "out.onnx").stat().st_size < 2000
    assert weights(load(tmp_path / "out.onnx")) == WEIGHTS
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)


def test_a_model_in_a_cache_of_links(tmp_path):
    save(tmp_path / "blobs" / "m.onnx")
    snapshot_folder = tmp_path / "snapshots" / "abc"
    snapshot_folder.mkdir(parents=True)
    for name, blob in [("m.onnx", "1111"), ("weights.bin", "2222")]:
        (tmp_path / "blobs" / name).rename(tmp_path / "blobs" / blob)
        (snapshot_folder / name).symlink_to(f"../../blobs/{blob}")
    rewrite_nothing("m.onnx", tmp_path / "out.onnx", cwd=snapshot_folder)
    assert weights(load(tmp_path / "out.onnx")) == WEIGHTS


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "{}/outside.bin"}, "an absolute path"),
        ({"location": "sub/../../outside.bin"}, "outside the model's folder"),
        ({"location": "link.bin"}, "outside the model's folder"),
        ({"location": "gone.bin"}, "gone.bin, which is missing"),
        ({"location": "pointer.bin"}, "Git LFS pointer"),
        ({"location": "."}, "not a regular file"),
        ({"location": None}, "names no data file"),
        ({"offset": "300000"}, "truncated"),
        ({"offset": str(2**64 - 1)}, "truncated"),
        ({"offset": "-4"}, "no size"),
        ({"length": "8"}, "shorter than its shape"),
    ],
)
def test_a_bad_location_is_refused(entries, cause, tmp_path):
    source = save(tmp_path / "in" / "m.onnx")
    shutil.copy(source.with_name("weights.bin"), tmp_path / "outside.bin")
    source.with_name("link.bin").symlink_to("../outside.bin")
    source.with_name("pointer.bin").write_text("version https://git-lfs.github.com/spec/v1\n")
    edit_entries(source, **{key: value and value.format(tmp_path) for key, value in entries.items()})
    assert cause in rewrite_nothing(source, tmp_path / "out.onnx", code=1).stderr


def test_external_data_in_a_sparse_tensor_is_refused(tmp_path):
    model = make_model()
    model.graph.sparse_initializer.add(dims=[1]).values.CopyFrom(TensorProto(name="s", data_location="EXTERNAL"))
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    assert "'s' is external" in rewrite_nothing(tmp_path / "m.onnx", tmp_path / "out.onnx", code=1).stderr


def test_writing_over_the_input_spares_its_data_and_does_not_pile_up_ours(tmp_path):
    path = save(tmp_path / "m.onnx", location="m.onnx.data")
    original = (tmp_path / "m.onnx.data").read_bytes()
    for _ in range(4):
        rewrite_nothing(path, path)
        assert weights(load(path)) == WEIGHTS
        assert len(names(tmp_path)) == 3
    assert (tmp_path / "m.onnx.data").read_bytes() == original


def test_another_model_that_shares_the_data_file_keeps_it(tmp_path):
    path = save(tmp_path / "m.onnx", location="m.onnx.data")
    shutil.copy(path, tmp_path / "other.onnx")
    rewrite_nothing(save(tmp_path / "in" / "m.onnx", make_model(1)), path)
    assert weights(load(tmp_path / "other.onnx")) == WEIGHTS
    assert weights(load(path)) == weights(make_model(1))


def test_a_copy_of_an_earlier_output_keeps_its_data(tmp_path):
    rewrite_nothing(save(tmp_path / "a" / "m.onnx"), tmp_path / "out.onnx")
    shutil.copy(tmp_path / "out.onnx", tmp_path / "out.backup")
    rewrite_nothing(save(tmp_path / "b" / "m.onnx", make_model(1)), tmp_path / "out.onnx")
    assert weights(onnx.load(tmp_path / "out.backup", format="protobuf")) == WEIGHTS
    assert weights(load(tmp_path / "out.onnx")) == weights(make_model(1))


def test_output_past_2_gb_goes_to_a_data_file(tmp_path):
    """The input is a model that protobuf would not have written, in a file with holes."""
    size = 2**31

    def header(tag, length):
        digits = [length >> shift & 127 for shift in range(0, 35, 7)]
        return bytes([tag, *(digit | 128 for digit in digits[:-1]), digits[-1]])

    tensor = TensorProto(name="w", data_type=TensorProto.UINT8, dims=[size]).SerializeToString() + header(0x4A, size)
    graph = header(0x2A, len(tensor) + size) + tensor
    with open(tmp_path / "in.onnx", "wb") as file:
        file.write(b"\x08\x0a" + header(0x3A, len(graph) + size) + graph)
        file.truncate(file.tell() + size)
    # Writing it all would take seconds, so the disk is made to fill up in the data file.
    message = rewrite_nothing(tmp_path / "in.onnx", tmp_path / "out.onnx", code=1, preexec_fn=small_disk).stderr
    assert "out.onnx.data: File too large" in message


def small_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.parametrize("threshold", [1024, 10**6], ids=["external", "embedded"])
def test_a_full_disk_changes_nothing(threshold, tmp_path):
    path = save(tmp_path / "m.onnx", size_threshold=threshold)
    before = snapshot(tmp_path)
    assert "cannot write" in rewrite_nothing(path, path, code=1, preexec_fn=small_disk).stderr
    assert snapshot(tmp_path) == before


def test_a_missing_or_unwritable_folder_is_named(tmp_path):
    path = save(tmp_path / "m.onnx")
    for output in [tmp_path / "none" / "out.onnx", path / "out.onnx", tmp_path]:
        assert f"cannot write {output}" in rewrite_nothing(path, output, code=1).stderr
    if os.geteuid() != 0:
        tmp_path.chmod(0o555)
        assert "Permission denied" in rewrite_nothing(path, path, code=1).stderr
        tmp_path.chmod(0o755)
    assert names(tmp_path) == ["m.onnx", "weights.bin"]


def test_a_kill_leaves_the_earlier_output_or_the_new_one(tmp_path):
    models = [make_model(seed, 500_000) for seed in range(2)]
    expected = [weights(model) for model in models]
    inputs = [save(tmp_path / str(seed) / "m.onnx", model) for seed, model in enumerate(models)]
    output = tmp_path / "out.onnx"
    start = time.monotonic()
    rewrite_nothing(inputs[0], output)
    duration, chance = time.monotonic() - start, random.Random(0)
    for attempt in range(30):
        command = [REGRAFT, "apply", inputs[attempt % 2], "-r", IDLE_RULES, "-o", output]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            time.sleep(chance.uniform(0, 1.2 * duration))
            process.kill()
        assert weights(load(output)) in expected
    assert [weights(load(path)) for path in inputs] == expected


def test_a_replaced_output_keeps_its_permissions_and_its_link(tmp_path):
    source = save(tmp_path / "in" / "m.onnx")
    (tmp_path / "real.onnx").touch(0o600)
    (tmp_path / "link.onnx").symlink_to("real.onnx")
    rewrite_nothing(source, tmp_path / "link.onnx")
    assert (tmp_path / "link.onnx").is_symlink()
    assert weights(load(tmp_path / "real.onnx")) == WEIGHTS
    assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("real.onnx", "link.onnx.data")} == {0o600}


def test_a_link_into_another_folder_leaves_no_model_without_its_data(tmp_path):
    earlier = save(tmp_path / "store" / "m.onnx", make_model(1))
    (tmp_path / "latest.onnx").symlink_to(earlier)
    rewrite_nothing(save(tmp_path / "in" / "m.onnx"), tmp_path / "latest.onnx")
    assert weights(load(tmp_path / "latest.onnx")) == WEIGHTS
    assert weights(load(earlier)) == weights(make_model(1))


def test_a_pipe_gets_the_whole_model_and_stays_a_pipe(tmp_path):
    source = save(tmp_path / "in" / "m.onnx")
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen([REGRAFT, "apply", source, "-r", IDLE_RULES, "-o", tmp_path / "pipe"]):
        assert weights(onnx.load_from_string((tmp_path / "pipe").read_bytes())) == WEIGHTS
    assert (tmp_path / "pipe").is_fifo()
    assert names(tmp_path) == ["in", "pipe"]
