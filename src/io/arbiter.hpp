// An arbiter: something that rank 0 keeps for a file's ranks, such as the shared pointer. They ask it questions, which
// its progress thread answers while it computes. A question and an answer are a number each.
#pragma once

#include <functional>
#include <optional>

#include "engine/progress/progress_thread.hpp"
#include "io/team.hpp"

namespace chorus {

struct FileService;

/// It may be destroyed only once no rank has a question open.
class Arbiter : Pinned {
public:
    enum class Purpose : std::uint8_t { shared_pointer, mutex };

    Arbiter(const Team& team, Purpose purpose);
    ~Arbiter();

    struct Asker {
        Endpoint* endpoint;
        Token token;

        void answer(Count answer) const;
        bool operator==(const Asker&) const = default;
    };

    /// It answers each asker once, at once or later, and must not wait.
    using Handler = std::function<void(Asker asker, Count question)>;

    /// On rank 0, before any rank asks.
    void provide(Handler handler);

    /// It is sent when it is made, and holds once it has been answered.
    class Question : public Schedule::Condition, Pinned {
    public:
        Question(const Arbiter& arbiter, Count question);
        ~Question();
        bool holds() override { return answer.has_value(); }
        void take_answer(Count given);

        /// Tells the arbiter something more, as the same Asker. That gets no answer.
        void follow_up(const Arbiter& arbiter, Count news) const;

        std::optional<Count> answer;

    private:
        /// Once this has run, the destructor gives up the token even if sending fails.
        explicit Question(FileService& service);

        FileService& service_;
        const Token token_;
    };

private:
    const Team& team_;
    FileService& service_;
    const std::uint64_t name_;
    std::optional<BackgroundProgress> answering_;
};

}  // namespace chorus
