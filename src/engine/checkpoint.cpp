// The engine's part in a checkpoint: it passes the events on, and replaces its links over the network.
#include "engine/protocol/send.hpp"
#include "engine/worker.hpp"

namespace chorus {

void Worker::tell_layers(CheckpointEvent event) {
    const auto tell_services = [&] {
        for (const std::unique_ptr<Service>& service : services_) {
            if (service) service->on_checkpoint_event(event);
        }
    };
    // Layers let go from the top down, and take up again from the bottom.
    if (event == CheckpointEvent::checkpoint) {
        tell_services();
        for (Send* send : sends.all()) send->let_go_of_link();
        endpoints.drop_network_links();
        network_->on_checkpoint_event(event);
    } else {
        network_->on_checkpoint_event(event);
        peers.exchange_again();
        endpoints.renew_network_links();
        tell_services();
    }
}

void Endpoints::drop_network_links() {
    ++generation;
    for (const auto& [id, known] : all()) {
        if (!known.counted_) continue;
        for (Outgoing& waiting : known.in_order_) waiting.let_go_of_link();
        (*this)[id].link.reset();
    }
}

void Endpoints::renew_network_links() {
    for (const auto& [id, known] : all()) {
        if (!known.counted_) continue;
        Endpoint& endpoint = (*this)[id];
        endpoint.link = worker_.platform.adapt(worker_.network().connect(id, worker_.peers.identity_of(id)), id);
        // A dormant link would not carry the end of a throttle. Saying the same again wakes it.
        if (known.throttle_sent_ || known.throttle_wanted_)
            endpoint.put(frame(MessageFrame::throttle, 0, known.throttle_sent_ ? 1 : 0), {});
    }
}

}  // namespace chorus
