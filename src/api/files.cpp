// Opening and closing files; their sizes, views, pointers and hints.
#include "api/file_handles.hpp"
#include "datatype/constructors.hpp"
#include "io/path.hpp"

namespace chorus::api {
namespace {

constexpr std::pair<int, AccessMode::Flag> mode_flags[] = {{MPI_MODE_RDONLY, AccessMode::read_only},
                                                           {MPI_MODE_WRONLY, AccessMode::write_only},
                                                           {MPI_MODE_RDWR, AccessMode::read_write},
                                                           {MPI_MODE_CREATE, AccessMode::create},
                                                           {MPI_MODE_EXCL, AccessMode::exclusive},
                                                           {MPI_MODE_DELETE_ON_CLOSE, AccessMode::delete_on_close},
                                                           {MPI_MODE_UNIQUE_OPEN, AccessMode::unique_open},
                                                           {MPI_MODE_SEQUENTIAL, AccessMode::sequential},
                                                           {MPI_MODE_APPEND, AccessMode::append}};

AccessMode mode_of(int amode) {
    AccessMode mode;
    for (const auto& [bit, flag] : mode_flags) {
        if ((amode & bit) != 0) mode.flags |= flag;
        amode &= ~bit;
    }
    if (amode != 0) fail(Err::amode, "amode has the bits {:#x}, which are no mode of a file", amode);
    return mode;
}

// The raw arguments are checked here, so that their errors are raised on MPI_FILE_NULL.

void file_open(Comm& comm, Named<const char*> filename, int amode, Named<MPI_Info> info, HandleOut<File> result) {
    result.set({});
    require_intra(comm, "comm");
    result.set(make<File>(comm, String::in(filename.value, filename.name), mode_of(amode),
                          OptionalInfo::in(info.value, info.name)));
}

void file_delete(Named<const char*> filename, Named<MPI_Info> info) {
    raise_on_null_file();
    OptionalInfo::in(info.value, info.name);
    delete_file(path_of(String::in(filename.value, filename.name)));
}

void file_close(HandleInOut<File> handle) {
    const Ref<File> file(*handle);
    handle.close();
    file->close();
}

void file_get_amode(const File& file, int& amode) {
    amode = 0;
    for (const auto& [bit, flag] : mode_flags) amode |= file.mode.has(flag) ? bit : 0;
}

void file_get_group(const File& file, HandleOut<Group> group) { group.set(file.team.comm->group); }
void file_get_info(const File& file, HandleOut<Info> info) { info.set(make<Info>(file.hints_in_use())); }
void file_set_info(File& file, const Hints& hints) { file.set_hints(hints); }
void file_get_size(File& file, MPI_Offset& size) { size = file.size(); }
void file_set_size(File& file, Count size) { file.resize(size); }
void file_preallocate(File& file, Count size) { file.preallocate(size); }
void file_get_atomicity(const File& file, int& flag) { flag = file.atomicity->on(); }
void file_set_atomicity(File& file, bool flag) { file.atomicity->set(flag); }
void file_sync(File& file) { file.sync(); }

void file_set_view(File& file, Count displacement, Datatype& etype, Datatype& filetype, std::string_view datarep,
                   const Hints& hints) {
    const bool current = displacement == MPI_DISPLACEMENT_CURRENT;
    file.set_view(current ? std::nullopt : std::optional(displacement), etype, filetype, datarep, hints);
}

/// The program frees a derived type that it is given, so it gets a duplicate.
Ref<Datatype> for_the_program(Datatype& type) {
    if (is_permanent(type)) return type;
    Ref<Datatype> copy = make<Datatype>(Datatype::Pieces{{type}});
    copy->recipe = {.combiner = Combiner::dup, .types = {type}};
    copy->commit();
    return copy;
}

void file_get_view(const File& file, MPI_Offset& displacement, HandleOut<Datatype> etype, HandleOut<Datatype> filetype,
                   String::Out datarep) {
    datarep.write(file.view.representation->name, MPI_MAX_DATAREP_STRING);
    displacement = file.view.displacement;
    etype.set(for_the_program(*file.view.etype));
    filetype.set(for_the_program(*file.view.filetype));
}

void file_get_type_extent(const File& file, const Datatype& type, auto& extent) {
    extent = file.view.representation->in_file(type)->extent();
}

void file_get_byte_offset(const File& file, Count position, MPI_Offset& offset) {
    offset = file.view.offset_of(not_negative(position, "offset", Err::arg));
}

void file_seek(File& file, Count offset, Whence whence) { file.seek(offset, whence); }
void file_seek_shared(File& file, Count offset, Whence whence) { file.seek_shared(offset, whence); }
void file_get_position_shared(File& file, MPI_Offset& position) { position = file.shared_pointer->advance(0); }

void file_get_position(const File& file, MPI_Offset& position) {
    file.require_random_access();
    position = file.position;
}

}  // namespace
}  // namespace chorus::api

#include "generated/files.inc"
