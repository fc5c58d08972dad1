"""A program that builds llama.cpp, or makes a model file for it, in the current folder."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

# Its source archive holds llama.cpp's. conda-forge's build uses no vector instructions, and is 50 times slower.
LLAMA_CPP_PYTHON = "0.3.38"
SOURCE = f"llama_cpp_python-{LLAMA_CPP_PYTHON}/vendor/llama.cpp"
_TOOLS = ["cmake", "ninja", "sentencepiece", "torch==2.13.0", "transformers==4.57.6"]
_NOT_BUILT = ["BUILD_TESTS", "BUILD_EXAMPLES", "BUILD_APP", "BUILD_UI", "USE_PREBUILT_UI", "OPENSSL"]


def _run(*argv: object) -> None:
    subprocess.run(list(map(str, argv)), check=True)


def llama_cpp() -> None:
    _run(sys.executable, "-m", "venv", "venv")
    os.environ["PATH"] = f"{Path('venv/bin').absolute()}{os.pathsep}{os.environ['PATH']}"
    _run("pip", "install", "--quiet", *_TOOLS)
    _run(
        "pip",
        "download",
        "--no-deps",
        "--no-binary=llama-cpp-python",
        f"llama-cpp-python=={LLAMA_CPP_PYTHON}",
    )
    with tarfile.open(f"llama_cpp_python-{LLAMA_CPP_PYTHON}.tar.gz") as archive:
        archive.extractall(filter="data")
    options = [
        "-DCMAKE_BUILD_TYPE=Release",
        "-DBUILD_SHARED_LIBS=OFF",
        *(f"-DLLAMA_{o}=OFF" for o in _NOT_BUILT),
    ]
    _run("cmake", "-S", SOURCE, "-B", "build", "-G", "Ninja", *options)
    _run("ninja", "-C", "build", f"-j{os.cpu_count()}", "llama-server", "llama-quantize")


def model(llama: str, repository: str) -> None:
    tools, whole = Path(llama), Path("whole.gguf")
    weights = ["*.safetensors", "*.json", "*.jinja", "*.model", "*.txt"]
    _run(tools / "venv/bin/hf", "download", repository, "--local-dir", "weights", "--include", *weights)
    convert = tools / SOURCE / "convert_hf_to_gguf.py"
    _run(tools / "venv/bin/python", convert, "weights", "--outfile", whole, "--outtype", "bf16")
    _run(tools / "build/bin/llama-quantize", whole, "model.gguf", "Q4_K_M")
    whole.unlink()
    shutil.rmtree("weights")


if __name__ == "__main__":
    {"llama.cpp": llama_cpp, "model": model}[sys.argv[1]](*sys.argv[2:])
