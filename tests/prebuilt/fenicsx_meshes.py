"""Makes one mesh and function space after another, and checks how each is shared out among the ranks."""

import numpy
from dolfinx import fem, la, mesh
from mpi4py import MPI

world = MPI.COMM_WORLD


def field(x):
    return 1 + x[0] + 2 * x[1] ** 2


def is_right(columns, rows):
    square = mesh.create_unit_square(world, columns, rows)
    square.topology.create_entities(1)
    counts = [world.allreduce(square.topology.index_map(dimension).size_local) for dimension in range(3)]
    vertices, cells = (columns + 1) * (rows + 1), 2 * columns * rows

    space = fem.functionspace(square, ("Lagrange", 2))
    owned = space.dofmap.index_map.size_local
    expected = field(space.tabulate_dof_coordinates().T)
    total = world.allreduce(expected[:owned].sum())
    grid = numpy.meshgrid(numpy.linspace(0, 1, 2 * columns + 1), numpy.linspace(0, 1, 2 * rows + 1))

    # Ghosts get their values from their owners.
    values = la.vector(space.dofmap.index_map)
    values.array[:owned] = expected[:owned]
    values.scatter_forward()
    return (
        counts == [vertices, vertices + cells - 1, cells]
        and numpy.isclose(total, field(grid).sum())
        and owned < len(expected)
        and numpy.allclose(values.array, expected)
    )


verdicts = [is_right(8 + step % 7, 8 + step % 11) for step in range(60)]
matches = world.reduce(int(all(verdicts)))
if world.rank == 0:
    print(f"the data match on {matches} ranks")
