"""A Python that starts with the large libraries already imported, which is most of what a small job costs.

    python warm_python.py serve SOCKET LAUNCHER    # until its input is closed
    python warm_python.py run SOCKET ARGUMENTS...  # as `python ARGUMENTS...`, for a script, -m or -c

Each run is a fork of the server, with the caller's folder, environment and streams. The server never imports
wherediff, so each run imports the copy that its own PYTHONPATH leads to. LAUNCHER becomes `sys.executable`.
"""

import marshal
import os
import socket
import sys

LIBRARIES = """snakemake.cli snakemake.script numpy pandas pyarrow.csv h5py scipy.special scipy.linalg scipy.sparse
scipy.spatial scipy.stats scipy.ndimage numba jinja2 matplotlib.figure PIL.Image"""
STREAMS = [0, 1, 2]


def run(address, *arguments):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], STREAMS)
        server.sendall(marshal.dumps((os.getcwd(), dict(os.environ), arguments)))  # noqa: PTH109
        sys.exit(int(server.recv(16)))


def serve(address, launcher):
    import contextlib
    import gc
    import importlib
    import select

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        print("listening", flush=True)
        gc.disable()
        for name in LIBRARIES.split():
            importlib.import_module(name)
        sys.modules["numba"].njit(lambda: 0)()  # which loads the rest of it
        gc.freeze()
        gc.enable()
        sys.executable = launcher
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as caller:
                if not os.fork():
                    return answer(caller)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def answer(caller):
    """Fork once more, so that one process can run to its natural end while the other reports its status."""
    import runpy

    streams = socket.recv_fds(caller, 1, len(STREAMS))[1]
    folder, environment, arguments = marshal.load(caller.makefile("rb"))
    if worker := os.fork():
        caller.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))
        os._exit(0)
    for stream, number in zip(streams, STREAMS, strict=True):
        os.dup2(stream, number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.dont_write_bytecode = bool(environment.get("PYTHONDONTWRITEBYTECODE"))
    sys.modules["numba"].config.reload_config()
    sys.path[:1] = [folder, *filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))]
    match arguments:
        case "-c", code:
            exec(code, {"__name__": "__main__"})
        case "-m", *rest:
            sys.argv = rest
            runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
        case script, *_:
            sys.argv, sys.path[0] = list(arguments), os.path.dirname(script)  # noqa: PTH120
            runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    {"serve": serve, "run": run}[sys.argv[1]](*sys.argv[2:])
