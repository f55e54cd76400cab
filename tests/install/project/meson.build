project('ranks', 'c')
executable('ranks', 'ranks.c', dependencies: dependency('mpi', language: 'c', method: 'config-tool'))
