chorus_unit_test(rooms matching.cpp shared_memory.cpp handles.cpp datatype.cpp parameters.cpp range_list.cpp
    placement.cpp pool.cpp yield_record.cpp)
