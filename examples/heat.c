// Heat spreading through a square plate whose top edge is held hot. Each rank owns a tile, and trades its borders (the
// halo) with four neighbours at every step. Rank 0 then solves the whole plate alone, and compares.
// Usage: heat [STEPS]
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 120 };
static long steps = 500;

// A rectangle of the plate, with a halo one cell wide around it.
typedef struct {
    int first_row, first_column, rows, columns;
    double* now;
    double* next;
} Tile;

static int at(const Tile* tile, int row, int column) { return (row + 1) * (tile->columns + 2) + column + 1; }

static Tile make_tile(int first_row, int first_column, int rows, int columns) {
    const size_t cells = (size_t)(rows + 2) * (columns + 2);
    Tile tile = {first_row, first_column, rows, columns, calloc(cells, sizeof(double)), calloc(cells, sizeof(double))};
    for (int column = 0; column < columns; ++column) {
        if (first_row == 0) tile.now[at(&tile, -1, column)] = tile.next[at(&tile, -1, column)] = 100;
        // An uneven start, so that heat crosses every border from the first step.
        for (int row = 0; row < rows; ++row)
            tile.now[at(&tile, row, column)] = (first_row + row) * (first_column + column) % 50;
    }
    return tile;
}

static void free_tile(Tile* tile) {
    free(tile->now);
    free(tile->next);
}

static void step(Tile* tile) {
    double* now = tile->now;
    const int width = tile->columns + 2;
    for (int row = 0; row < tile->rows; ++row) {
        for (int i = at(tile, row, 0); i < at(tile, row, tile->columns); ++i)
            tile->next[i] = now[i] + 0.2 * (now[i - width] + now[i + width] + now[i - 1] + now[i + 1] - 4 * now[i]);
    }
    tile->now = tile->next;
    tile->next = now;
}

// Sends each border to the neighbour on that side. At the plate's edge that is MPI_PROC_NULL, and the halo stays as is.
static void exchange_halo(Tile* tile, MPI_Comm grid, MPI_Datatype row, MPI_Datatype column) {
    int up, down, left, right;
    MPI_Cart_shift(grid, 0, 1, &up, &down);
    MPI_Cart_shift(grid, 1, 1, &left, &right);
    const struct {
        int neighbor, border, halo;
        MPI_Datatype shape;
    } sides[4] = {
        {up, at(tile, 0, 0), at(tile, -1, 0), row},
        {down, at(tile, tile->rows - 1, 0), at(tile, tile->rows, 0), row},
        {left, at(tile, 0, 0), at(tile, 0, -1), column},
        {right, at(tile, 0, tile->columns - 1), at(tile, 0, tile->columns), column},
    };
    MPI_Request requests[8];
    for (int i = 0; i < 4; ++i) {
        MPI_Irecv(tile->now + sides[i].halo, 1, sides[i].shape, sides[i].neighbor, 0, grid, &requests[i]);
        MPI_Isend(tile->now + sides[i].border, 1, sides[i].shape, sides[i].neighbor, 0, grid, &requests[4 + i]);
    }
    MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
}

static Tile solve_in_parallel(MPI_Comm grid) {
    int tiles[2], periodic[2], place[2], first[2], length[2];
    MPI_Cart_get(grid, 2, tiles, periodic, place);
    for (int axis = 0; axis < 2; ++axis) {
        first[axis] = SIDE * place[axis] / tiles[axis];
        length[axis] = SIDE * (place[axis] + 1) / tiles[axis] - first[axis];
    }
    Tile tile = make_tile(first[0], first[1], length[0], length[1]);

    MPI_Datatype row, column;
    MPI_Type_contiguous(tile.columns, MPI_DOUBLE, &row);
    MPI_Type_vector(tile.rows, 1, tile.columns + 2, MPI_DOUBLE, &column);
    MPI_Type_commit(&row);
    MPI_Type_commit(&column);
    for (long i = 0; i < steps; ++i) {
        exchange_halo(&tile, grid, row, column);
        step(&tile);
    }
    MPI_Type_free(&row);
    MPI_Type_free(&column);
    return tile;
}

static int agrees_with_serial(double plate[SIDE][SIDE]) {
    Tile whole = make_tile(0, 0, SIDE, SIDE);
    for (long i = 0; i < steps; ++i) step(&whole);
    int wrong = 0;
    for (int row = 0; row < SIDE; ++row) {
        for (int column = 0; column < SIDE; ++column)
            wrong += !(fabs(plate[row][column] - whole.now[at(&whole, row, column)]) < 1e-9);
    }
    free_tile(&whole);
    printf("%d of %d cells agree with the serial answer\n", SIDE * SIDE - wrong, SIDE * SIDE);
    return wrong == 0;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    if (argc > 1) steps = strtol(argv[1], NULL, 10);
    int rank, size, tiles[2] = {0, 0};
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 2, tiles);
    if (tiles[0] > SIDE) {
        fprintf(stderr, "heat: %d rows cannot be cut into %d strips\n", SIDE, tiles[0]);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, 2, tiles, (int[]){0, 0}, 1, &grid);
    MPI_Comm_rank(grid, &rank);
    if (rank == 0) printf("Heat on a %d x %d plate, %ld steps, %d x %d ranks\n", SIDE, SIDE, steps, tiles[0], tiles[1]);

    // Each rank puts its tile into a plate of zeros, so the sum of those is the whole.
    static double own[SIDE][SIDE], plate[SIDE][SIDE];
    Tile tile = solve_in_parallel(grid);
    for (int row = 0; row < tile.rows; ++row) {
        for (int column = 0; column < tile.columns; ++column)
            own[tile.first_row + row][tile.first_column + column] = tile.now[at(&tile, row, column)];
    }
    MPI_Reduce(own, plate, SIDE * SIDE, MPI_DOUBLE, MPI_SUM, 0, grid);
    const int right = rank != 0 || agrees_with_serial(plate);

    free_tile(&tile);
    MPI_Comm_free(&grid);
    MPI_Finalize();
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
