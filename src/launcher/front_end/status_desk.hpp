// Answers `chorus status`, for the job's own user alone.
#pragma once

#include "tools/deadlock/report/inquiry.hpp"

namespace chorus::launcher {

class StatusDesk : Pinned {
public:
    StatusDesk(EventLoop& loop, const JobSpec& spec, Inquiry& inquiry);

private:
    void open();
    void admit();
    [[nodiscard]] std::string heading() const;

    EventLoop& loop_;
    const JobSpec& spec_;
    Inquiry& inquiry_;
    Nanoseconds started_ = now();
    Alarm opening_;
    std::optional<Watch> listener_;  ///< A job runs just as well without.
};

}  // namespace chorus::launcher
