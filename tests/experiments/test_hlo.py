from experiments.benchmarks.hlo import Program


def loop(body, name="", trips=None):
    known = f', backend_config={{"known_trip_count":{{"n":"{trips}"}}}}' if trips else ""
    where = f'metadata={{op_name="jit(f)/{name}/while"}}'
    return f"(f32[]) while(%p), condition=%test, body=%{body}, {where}{known}"


def program(**computations):
    kernel = "f32[] fusion(%p), kind=kLoop, calls=%fused"
    text = ""
    for name, lines in {"fused": [], "test": [kernel], "one": [kernel], **computations}.items():
        body = "".join(f"  %x = {line}\n" for line in ["f32[] parameter(0)", *lines])
        text += f"%{name} (p: f32[]) -> f32[] {{\n{body}}}\n"
    return Program(text)


def test_every_known_trip_counts_and_unrolled_steps_share_their_kernels():
    found = program(four_steps=[loop("one", trips=10)], main=[loop("four_steps", "32_steps", 8)])
    assert found.dearest_step() == (2.5, 0)


def test_a_loop_of_unknown_length_and_a_branch_each_wait():
    branch = "f32[] conditional(%p), branch_computations={%one, %one}"
    found = program(step=[loop("one"), branch], main=[loop("step", "32_steps", 32), loop("one")])
    assert found.dearest_step() == (4, 2)
