// Something that rank 0 keeps for a file's ranks, such as the shared pointer. They ask it questions, which its progress
// thread answers while it computes. A question and an answer are a number each.
#pragma once

#include <functional>
#include <optional>

#include "engine/progress_thread.hpp"
#include "io/team.hpp"

namespace chorus {

/// It may be destroyed only once no rank has a question open.
class Service : Pinned {
public:
    enum class Purpose : std::uint8_t { shared_pointer, mutex };

    Service(const Team& team, Purpose purpose);
    ~Service();

    struct Asker {
        PeerId id;
        Token token;

        void answer(Count answer) const;
    };

    /// It answers each asker once, at once or later, and must not wait.
    using Handler = std::function<void(Asker asker, Count question)>;

    /// On rank 0, before any rank asks.
    void provide(Handler handler);

    /// It is sent when it is made, and holds once it has been answered.
    class Question final : public Schedule::Condition, Pinned {
    public:
        Question(const Service& service, Count question);
        ~Question();
        bool holds() override { return answer.has_value(); }

        std::optional<Count> answer;

    private:
        Question();  ///< Once this has run, the destructor retires the token even if sending fails.

        const Token token_;
    };

private:
    const Team& team_;
    const std::uint64_t name_;
    std::optional<BackgroundProgress> answering_;
};

}  // namespace chorus
