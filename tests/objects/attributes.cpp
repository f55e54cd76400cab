// Attributes and names, of communicators and datatypes alike.
#include <climits>
#include <cstdint>
#include <cstdlib>

#include "support/cases.hpp"

using namespace test;

namespace {

constexpr int absent = -1;

void* as_attribute(std::intptr_t number) { return reinterpret_cast<void*>(number); }
std::intptr_t as_number(void* attribute) { return reinterpret_cast<std::intptr_t>(attribute); }

/// The attribute calls of one kind of object, and what is checked with them.
template <class Handle, auto create_key, auto free_key, auto set, auto get, auto erase, auto duplicate,
          auto free_object>
class Attributes {
public:
    explicit Attributes(Handle original) : original_(original) {}

    void check_all() {
        const ErrorsReturn errors_return(MPI_COMM_SELF);
        check_copying_and_deleting();
        check_failing_callbacks();
        check_freed_key();
    }

private:
    static std::intptr_t value_of(Handle object, int key) {
        void* value = nullptr;
        int found = 0;
        CHECK_EQ(get(object, key, &value, &found), MPI_SUCCESS);
        return found != 0 ? as_number(value) : absent;
    }

    /// Copies odd values, adding one.
    static int on_copy(Handle /*object*/, int /*key*/, void* self, void* value, void* copy, int* flag) {
        *static_cast<void**>(copy) = as_attribute(as_number(value) + 1);
        *flag = static_cast<int>(as_number(value) % 2);
        return static_cast<Attributes*>(self)->copy_result_;
    }

    static int on_delete(Handle object, int key, void* value, void* self) {
        CHECK_EQ(value_of(object, key), as_number(value));
        static_cast<Attributes*>(self)->deleted_ += show(as_number(value)) + " ";
        return static_cast<Attributes*>(self)->delete_result_;
    }

    /// An object with an attribute under each of `keys`: 10, 11 and so on.
    Handle object_with(std::initializer_list<int> keys) {
        Handle object;
        duplicate(original_, &object);
        for (int value = 10; const int key : keys) set(object, key, as_attribute(value++));
        deleted_.clear();
        return object;
    }

    int new_key(decltype(&on_copy) copy = on_copy) {
        int key = MPI_KEYVAL_INVALID;
        create_key(copy, on_delete, &key, this);
        return key;
    }

    void check_copying_and_deleting() {
        int keys[] = {new_key(), new_key(), new_key(reinterpret_cast<decltype(&on_copy)>(MPI_DUP_FN)),
                      new_key(nullptr)};
        Handle object = object_with({keys[0], keys[1], keys[2], keys[3]});
        Handle copy;
        duplicate(object, &copy);
        CHECK(value_of(copy, keys[0]) == absent && value_of(copy, keys[1]) == 12);
        CHECK(value_of(copy, keys[2]) == 12 && value_of(copy, keys[3]) == absent);
        set(object, keys[0], as_attribute(20));
        erase(object, keys[1]);
        CHECK(value_of(object, keys[0]) == 20 && value_of(object, keys[1]) == absent);
        free_object(&object);
        free_object(&copy);
        CHECK_EQ(deleted_, "10 11 20 13 12 12 12 ");
        for (int& key : keys) {
            free_key(&key);
            CHECK_EQ(key, MPI_KEYVAL_INVALID);
        }
    }

    void check_failing_callbacks() {
        int keys[] = {new_key(reinterpret_cast<decltype(&on_copy)>(MPI_DUP_FN)), new_key()};
        Handle object = object_with({keys[0], keys[1]});
        Handle copy = original_;
        copy_result_ = MPI_ERR_IO;
        CHECK_EQ(duplicate(object, &copy), MPI_ERR_IO);
        CHECK(copy != original_ && deleted_ == "10 ");
        delete_result_ = MPI_ERR_ACCESS;
        CHECK_EQ(erase(object, keys[1]), MPI_ERR_ACCESS);
        CHECK_EQ(free_object(&object), MPI_ERR_ACCESS);
        CHECK_EQ(value_of(object, keys[1]), 11);
        copy_result_ = delete_result_ = MPI_SUCCESS;
        CHECK_EQ(free_object(&object), MPI_SUCCESS);
        for (int& key : keys) free_key(&key);
    }

    void check_freed_key() {
        const int key = new_key();
        Handle object = object_with({key});
        for (int copy : {key, key}) CHECK_EQ(free_key(&copy), MPI_SUCCESS);
        CHECK_EQ(erase(object, key), MPI_SUCCESS);
        CHECK_EQ(deleted_, "10 ");
        CHECK_ERROR(erase(object, key), MPI_ERR_KEYVAL, "has been freed");
        free_object(&object);
    }

    Handle original_;
    std::string deleted_;
    int copy_result_ = MPI_SUCCESS;
    int delete_result_ = MPI_SUCCESS;
};

int builtin_attribute(int key) {
    int* value = nullptr;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    CHECK_EQ(found, 1);
    return *value;
}

std::string name_of(auto get_name, auto object) {
    char name[MPI_MAX_OBJECT_NAME];
    int length = -1;
    get_name(object, name, &length);
    CHECK_EQ(name[length], '\0');
    return name;
}

void check_naming(auto set_name, auto get_name, auto object) {
    CHECK_EQ(name_of(get_name, object), "");
    set_name(object, " halo cells  ");
    CHECK_EQ(name_of(get_name, object), " halo cells");
    set_name(object, std::string(1000, 'x').c_str());
    CHECK_EQ(name_of(get_name, object), std::string(MPI_MAX_OBJECT_NAME - 1, 'x'));
}

}  // namespace

CASE(communicator_attributes) {
    Attributes<MPI_Comm, MPI_Comm_create_keyval, MPI_Comm_free_keyval, MPI_Comm_set_attr, MPI_Comm_get_attr,
               MPI_Comm_delete_attr, MPI_Comm_dup, MPI_Comm_free>(MPI_COMM_SELF)
        .check_all();
}

CASE(communicator_attributes_by_their_old_names) {
    Attributes<MPI_Comm, MPI_Keyval_create, MPI_Keyval_free, MPI_Attr_put, MPI_Attr_get, MPI_Attr_delete, MPI_Comm_dup,
               MPI_Comm_free>(MPI_COMM_SELF)
        .check_all();
}

CASE(datatype_attributes) {
    Attributes<MPI_Datatype, MPI_Type_create_keyval, MPI_Type_free_keyval, MPI_Type_set_attr, MPI_Type_get_attr,
               MPI_Type_delete_attr, MPI_Type_dup, MPI_Type_free>(MPI_INT)
        .check_all();
}

CASE(builtin_attributes) {
    CHECK_EQ(builtin_attribute(MPI_TAG_UB), INT_MAX);
    CHECK_EQ(builtin_attribute(MPI_HOST), MPI_PROC_NULL);
    CHECK_EQ(builtin_attribute(MPI_IO), MPI_ANY_SOURCE);
    CHECK_EQ(builtin_attribute(MPI_WTIME_IS_GLOBAL), 0);
    CHECK_EQ(builtin_attribute(MPI_APPNUM), 0);
    CHECK_EQ(builtin_attribute(MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
    const char* universe = std::getenv("CHORUS_UNIVERSE_SIZE");
    CHECK(builtin_attribute(MPI_UNIVERSE_SIZE) > size);
    if (universe != nullptr) CHECK_EQ(show(builtin_attribute(MPI_UNIVERSE_SIZE)), universe);
}

CASE(names) {
    CHECK_EQ(name_of(MPI_Comm_get_name, MPI_COMM_WORLD), "MPI_COMM_WORLD");
    CHECK_EQ(name_of(MPI_Comm_get_name, MPI_COMM_NULL), "MPI_COMM_NULL");
    CHECK_EQ(name_of(MPI_Type_get_name, MPI_2INT), "MPI_2INT");
    CHECK_EQ(name_of(MPI_Type_get_name, MPI_C_FLOAT_COMPLEX), "MPI_C_COMPLEX");
    CHECK_EQ(name_of(MPI_Type_get_name, MPI_DATATYPE_NULL), "MPI_DATATYPE_NULL");
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_dup(MPI_INT, &type);
    check_naming(MPI_Comm_set_name, MPI_Comm_get_name, comm);
    check_naming(MPI_Type_set_name, MPI_Type_get_name, type);
    MPI_Comm_free(&comm);
    MPI_Type_free(&type);
}
