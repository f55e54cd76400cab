#include "transport/ofi/fabric.hpp"

#include <glob.h>

bool chorus::has_rdma_hardware() {
    glob_t found{};
    const bool any = glob("/dev/{infiniband/uverbs,cxi,hfi1_}[0-9]*", GLOB_BRACE | GLOB_NOSORT, nullptr, &found) == 0;
    globfree(&found);
    return any;
}

#if __has_include(<rdma/fabric.h>)
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include "transport/ofi/library.hpp"

namespace chorus {
namespace {

static_assert(sizeof(Fabric::Transfer::Context::for_provider) == sizeof(fi_context2));

template <class Object>
class Owned : Pinned {
public:
    ~Owned() { close(); }
    void close() {
        if (object_ != nullptr) fi_close(&std::exchange(object_, nullptr)->fid);
    }
    Object* operator*() const { return object_; }
    [[nodiscard]] fid* id() const { return &object_->fid; }
    Object** out() { return &object_; }

private:
    Object* object_ = nullptr;
};

class OpenFabric final : public Fabric {
public:
    explicit OpenFabric(const FabricNeeds& needs) : info_(choose_provider(library_, needs)) {
        provider = info_->fabric_attr->prov_name;
        longest_read = static_cast<Count>(std::min<std::size_t>(info_->ep_attr->max_msg_size, 1024 * MiB));
        check(library_.fabric(info_->fabric_attr, fabric_.out(), nullptr), "fi_fabric");
        check(fi_domain(*fabric_, info_.get(), domain_.out(), nullptr), "fi_domain");
        open_completions();
        fi_av_attr table{.type = FI_AV_TABLE};
        check(fi_av_open(*domain_, &table, peers_.out(), nullptr), "fi_av_open");
        check(fi_endpoint(*domain_, info_.get(), endpoint_.out(), nullptr), "fi_endpoint");
        check(fi_ep_bind(*endpoint_, peers_.id(), 0), "fi_ep_bind");
        check(fi_ep_bind(*endpoint_, completions_.id(), FI_TRANSMIT | FI_RECV), "fi_ep_bind");
        check(fi_enable(*endpoint_), "fi_enable");
        std::size_t size = 512;
        own_address.resize(size);
        check(fi_getname(endpoint_.id(), own_address.data(), &size), "fi_getname");
        own_address.resize(size);
    }

    Index add_peer(const std::string& address) override {
        fi_addr_t added = FI_ADDR_NOTAVAIL;
        const int count = fi_av_insert(*peers_, address.c_str(), 1, &added, 0, nullptr);
        check(count == 0 ? -FI_EADDRNOTAVAIL : count, "fi_av_insert");
        return added;
    }

    std::unique_ptr<Region> register_memory(const Buffer& memory, Use use) override {
        auto region = std::make_unique<Registered>();
        if (use != Use::read_by_peer && !requires_of_memory(FI_MR_LOCAL)) return region;
        const std::uint64_t access = use == Use::messages    ? FI_SEND | FI_RECV
                                     : use == Use::read_into ? FI_READ
                                                             : FI_REMOTE_READ;
        const std::size_t key_bytes = info_->domain_attr->mr_key_size;
        const std::uint64_t key =
            key_bytes > 0 && key_bytes < 8 ? ++keys_ % (std::uint64_t{1} << 8 * key_bytes) : ++keys_;
        check(fi_mr_reg(*domain_, memory.data(), memory.size(), access, 0, key, 0, region->handle.out(), nullptr),
              "fi_mr_reg (see `ulimit -l`)");
        if (requires_of_memory(FI_MR_ENDPOINT)) {
            check(fi_mr_bind(*region->handle, endpoint_.id(), 0), "fi_mr_bind");
            check(fi_mr_enable(*region->handle), "fi_mr_enable");
        }
        region->descriptor = fi_mr_desc(*region->handle);
        region->remote = {requires_of_memory(FI_MR_VIRT_ADDR) ? reinterpret_cast<std::uint64_t>(memory.data()) : 0,
                          fi_mr_key(*region->handle)};
        return region;
    }

    bool send(Index to, const Buffer& message, const Region& region, Transfer& transfer) override {
        return posted(fi_send(*endpoint_, message.data(), message.size(), region.descriptor, to, &transfer.context),
                      "fi_send");
    }

    bool receive(const Buffer& room, const Region& region, Transfer& transfer) override {
        return posted(
            fi_recv(*endpoint_, room.data(), room.size(), region.descriptor, FI_ADDR_UNSPEC, &transfer.context),
            "fi_recv");
    }

    bool read(Index from, Remote remote, const Buffer& room, const Region& region, Transfer& transfer) override {
        return posted(fi_read(*endpoint_, room.data(), room.size(), region.descriptor, from, remote.address, remote.key,
                              &transfer.context),
                      "fi_read");
    }

    bool poll() override {
        std::array<fi_cq_msg_entry, 16> entries;
        const ssize_t count = fi_cq_read(*completions_, entries.data(), entries.size());
        if (count == -FI_EAVAIL) return complete_failure();
        if (count != -FI_EAGAIN) check(count, "fi_cq_read");
        for (ssize_t i = 0; i < count; ++i)
            transfer_of(entries[i].op_context).completed(static_cast<Count>(entries[i].len), {});
        return count > 0;
    }

    bool prepare_to_sleep() override {
        fid* queue = completions_.id();
        return wait_descriptor < 0 || fi_trywait(*fabric_, &queue, 1) != -FI_EAGAIN;
    }

    void stop() override {
        // Regions that are bound to the endpoint go before it, as they do after each message.
        if (!requires_of_memory(FI_MR_ENDPOINT)) endpoint_.close();
    }

private:
    struct Registered final : Region {
        Owned<fid_mr> handle;
    };

    void check(std::int64_t result, const char* call) const {
        if (result < 0) fail(Err::other, "libfabric's {} failed: {}", call, library_.strerror(-result));
    }

    bool posted(std::int64_t result, const char* call) const {
        if (result != -FI_EAGAIN) check(result, call);
        return result == 0;
    }

    static Transfer& transfer_of(void* context) { return *static_cast<Transfer::Context*>(context)->transfer; }

    [[nodiscard]] bool requires_of_memory(int rule) const { return (info_->domain_attr->mr_mode & rule) != 0; }

    void open_completions() {
        fi_cq_attr queue{.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
        if (fi_cq_open(*domain_, &queue, completions_.out(), nullptr) == 0) {
            if (fi_control(completions_.id(), FI_GETWAIT, &wait_descriptor) != 0) wait_descriptor = -1;
            return;
        }
        queue.wait_obj = FI_WAIT_NONE;
        check(fi_cq_open(*domain_, &queue, completions_.out(), nullptr), "fi_cq_open");
    }

    bool complete_failure() {
        struct {
            fi_cq_err_entry entry;
            std::array<std::uint64_t, 8> fields_of_later_releases;
        } failure{};
        if (fi_cq_readerr(*completions_, &failure.entry, 0) != 1) return false;
        // Without a context it is about the provider's own traffic, such as a connection that a peer has closed.
        if (failure.entry.op_context != nullptr)
            transfer_of(failure.entry.op_context).completed(0, library_.strerror(std::abs(failure.entry.err)));
        return true;
    }

    FabricLibrary library_ = FabricLibrary::load();
    FabricInfo info_;
    Owned<fid_fabric> fabric_;
    Owned<fid_domain> domain_;
    Owned<fid_cq> completions_;
    Owned<fid_av> peers_;
    Owned<fid_ep> endpoint_;
    std::uint64_t keys_ = 0;
};

}  // namespace

std::unique_ptr<Fabric> open_fabric(const FabricNeeds& needs) {
    const SignalsPreserved preserved;
    return std::make_unique<OpenFabric>(needs);
}

}  // namespace chorus
#else
std::unique_ptr<chorus::Fabric> chorus::open_fabric(const FabricNeeds& /*needs*/) {
    fail(Err::other, "this Chorus was built without libfabric's headers");
}
#endif
