"""Input past a stated limit, a lack of memory, and Ctrl-C. Each runs in a process with caps."""

import pytest

from support.processes import output_of

pytestmark = pytest.mark.native

HELPERS = """
    import resource
    from cinn.frontend import NetBuilder, Program

    def cap_memory(spare):
        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + spare, resource.RLIM_INFINITY))

    def lift_cap():
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)

    def assert_usable():
        assert list(doubler("cpu")(X)[0]) == [2, 4]

    def nested_bodies(depth):
        return "p = input() : bool[] " + "= while(p) { p = input() : bool[] " * depth

    def chain(shape, *steps, count):
        text = f"v0 = input() : int8{shape}\\n"
        for i, step in enumerate(steps * count):
            text += f"v{i + 1} = " + step.replace("@", f"v{i}") + "\\n"
        return text

    def sparse_file(start, size):
        with open(PATH, "wb") as file:
            file.write(b"\\x89CINN\\r\\n\\x1a" + np.int64(start).tobytes())
            file.truncate(size)
        return PATH
"""

PAST_A_LIMIT = {
    "rank": ("NetBuilder().create_input('int8', [1] * 33)", "at most 32 dimensions"),
    "bytes": ("NetBuilder().create_input('int8', [2**32] * 2)", "overflows 64 bits"),
    "ops": (
        "b = NetBuilder(); x = b.create_input('int8', [2**16])\nwhile True: b.split(x, [2**16])",
        "at most 1048576 inputs and results",
    ),
    "brackets": ("Program.parse(chain('[' + '(' * 10**6 + ']', count=0))", "may nest 64 deep"),
    "signs": ("Program.parse(chain('[' + '-' * 10**6 + 'n]', count=0))", "may nest 64 deep"),
    "bodies": ("Program.parse(nested_bodies(300))", "nest at most 32 deep"),
    "products": (
        "Program.parse(chain('[' + '*'.join(f'(a{i} + b{i})' for i in range(60)) + ']', count=0))",
        "at most 4096 terms",
    ),
    "sums": (
        "Program.parse(chain('[' + '+'.join(f'a{i}' for i in range(10**5)) + ']', count=0))",
        "at most 4096 terms",
    ),
    "powers": ("Program.parse(chain('[n' + '*n' * 10**6 + ']', count=0))", "at most 256 factors"),
    "doubling formulas": (
        "Program.parse(chain('[n, m]', 'slice(@) {axes=[0], starts=[-m], ends=[-2], strides=[3]}',"
        " 'concat(@, v0)', count=999))",
        "a size's formula",
    ),
    "text": ("Program.parse(' ' * (2**30 + 1))", "at most 1073741824 bytes"),
    "file": ("cinn.load(sparse_file([1], 2**40 + 1))", "at most 1099511627776 bytes"),
    "program in a file": ("cinn.load(sparse_file([1, 3, 2**31], 2**32))", "at most 1073741824"),
    "section": ("cinn.load(sparse_file([1, 3, 0, 2**39], 2**20))", "cut short or damaged"),
    "sections": ("cinn.load(sparse_file([1, 2**35], 2**39))", "cut short or damaged"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_limit_refuses_within_caps_on_memory_and_time(name, tmp_path, full):
    if name == "text" and not full:
        pytest.skip("it needs 2 GB")
    action, message = PAST_A_LIMIT[name]
    script = f"""
        PATH = {str(tmp_path / "f.cinn")!r}
        cap_memory({3 << 30 if name == "text" else 1 << 30})
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        try:
            exec({action!r})
        except ValueError as error:
            assert isinstance(error, cinn.Error)
            print(error)
        assert_usable()
    """
    assert message in output_of(HELPERS, script)


def test_a_result_that_does_not_fit_is_a_memory_error():
    script = """
        outer = cinn.jit(lambda x: x[:, None] * x, dynamic={"x": {0: "n"}})
        inside = cinn.jit(lambda x: np.sort(x[:, None] * x).max(), dynamic={"x": {0: "n"}})
        for function in outer, inside:
            function(X)
        cap_memory(200 << 20)
        for function in outer, inside:
            for length in (20_000, 2**22):
                try:
                    function(np.ones(length, "float32"))
                except MemoryError as error:
                    print(isinstance(error, cinn.Error))
        print(outer(X)[1, 1], inside(X))
    """
    assert output_of(HELPERS, script).split() == ["True"] * 4 + ["4.0"] * 2


@pytest.mark.sampled(1)
@pytest.mark.parametrize("threads", [1, 2, 3, 8])
@pytest.mark.parametrize("is_warm", [False, True])
def test_memory_may_run_out_at_any_point(threads, is_warm, full):
    script = f"""
        import os, pickle
        from support import stored
        cinn.set_num_threads({threads})

        def work():
            stored.check(pickle.loads(pickle.dumps(stored.executable())))

        if {is_warm}:
            work()
        for spare in np.geomspace(1 << 14, 1 << 31, {120 if full else 24}):
            if (child := os.fork()) == 0:
                cap_memory(int(spare))
                try:
                    work()
                    outcome = "fitted"
                except MemoryError:
                    outcome = "refused"
                lift_cap()
                work()
                print(outcome, flush=True)
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0, spare
    """
    outcomes = output_of(HELPERS, "np.ones((99, 99)) @ np.ones((99, 99))", script).split()
    assert (outcomes[0], outcomes[-1]) == ("refused", "fitted")


def test_many_threads_compile_in_the_memory_that_one_needs():
    script = """
        from support import stored
        cinn.set_num_threads(8)
        cap_memory(100 << 20)
        executable = stored.executable()
        lift_cap()
        stored.check(executable)
        print(len(executable.kernels) > 1)
    """
    assert output_of(HELPERS, script).split() == ["True"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("stage", ["RemoveIdentity", "ParallelizeLoops", "_kernel"])
def test_ctrl_c_stops_a_compile(stage, tmp_path):
    """The dump shows when a stage has begun, and afterwards that the rest was not done."""
    script = f"""
        import glob, os, signal, threading, time
        b = NetBuilder()
        x = b.create_input("float32", [64, 256], "x")
        for i in range(3000):
            x = b.sort(b.sin(b.scale(b.softmax(x), 1 + i / 9999)), 1)
        os.environ["CINN_DUMP"] = {str(tmp_path)!r}

        def press():
            while not glob.glob({f"{tmp_path}/*{stage}.txt"!r}):
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=press).start()
        try:
            cinn.compile(b.build(), [x])
        except KeyboardInterrupt:
            print(len(glob.glob({f"{tmp_path}/*.ll"!r})))
        assert_usable()
    """
    assert int(output_of(HELPERS, script)) < (1000 if stage == "_kernel" else 1)
