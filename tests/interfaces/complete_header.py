"""Usage: complete_header.py VENDORS_HEADER OUR_HEADER OUTPUT COMPILER

Writes an mpi.h that is the vendor's, followed by whatever of MPI 5.0 that lacks, so that any test compiles with it.
"""

import re
import subprocess
import sys
from pathlib import Path

vendors, ours, output, compiler = sys.argv[1:]
start = f'#define OMPI_SKIP_MPICXX 1\n#define MPICH_SKIP_MPICXX 1\n#include "{vendors}"\n'
command = [compiler, "-E", "-dD", f"-I{Path(vendors).parent}", "-"]
text = subprocess.check_output(command, input=start, text=True)
known = set(re.findall(r"\w+", text))

CONSTANT = r"#define (?:MPI_|MPIX_CONT_|MPIX_ERR_|MPIX_FT).*"
DECLARATION = rf"^(?:{CONSTANT}|typedef enum .*|(?:typedef|extern|\w+(?= P?MPIX?_\w+\()) [^;{{]*;)"
added = re.findall(r"^typedef struct MPIX_\w+ \{[^}]*\} \w+;", Path(ours).read_text(), re.MULTILINE)
added += [
    declaration
    for declaration in re.findall(DECLARATION, Path(ours).read_text(), re.MULTILINE)
    if re.search(r"(?<=#define )\w+|\w+(?=[(\[;])", declaration)[0] not in known and "CHORUS_HANDLE" not in declaration
]
# Open MPI makes the old spellings errors.
added += [
    f"#undef {old}\n#define {old} {new}"
    for old, new in re.findall(r"FUNCTION_WAS_REMOVED\w+\((MPI_\w+), (MPI_\w+)\)", text)
]
# It does so for the bound markers too, though its library still has them.
markers = re.findall(r"^(#define (MPI_[LU]B) .*ompi_.*)", Path(ours).read_text(), re.MULTILINE)
added += [f"#undef {name}\n{definition}" for definition, name in markers]
content = "\n".join(["#pragma once", start, 'extern "C" {', *added, "}\n"])
if not Path(output).exists() or Path(output).read_text() != content:
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    Path(output).write_text(content)
