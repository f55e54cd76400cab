// A library with nothing in it, which marks the end of the loader's list. driver_watch.hpp says why.
typedef int Nothing;
