project('ranks', 'c', 'cpp')
executable('by_default', 'ranks.c', dependencies: dependency('mpi', language: 'c'))
# For C++ Meson tries the most names of wrappers.
executable('by_wrapper', 'ranks.c', dependencies: dependency('mpi', language: 'cpp', method: 'config-tool'))
