// The place for the programs' files.
#pragma once

namespace test {

/// A new folder in the working directory, which a failure leaves there to look at. Collective over MPI_COMM_WORLD.
class ScratchFolder {
public:
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();
};

}  // namespace test
