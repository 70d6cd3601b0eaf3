#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/engine/checker.hpp"
#include "core/engine/prepared_work.hpp"
#include "core/engine/site.hpp"

namespace headrace {

/// Takes one job from its text to a Work, and decides what becomes of the leftovers of its id.
class Preparation {
 public:
  /// They give the job's files and its id, and follow its options, which tuning may add to.
  using MeansFor = std::function<Runner::Means(const Job&)>;

  /// What it is given must outlive it.
  Preparation(const Checker& checker, const Grounds& grounds, const Job& job, MeansFor means_for,
              Approach approach);

  /// Makes every check that `prepare` does of fresh work, and creates nothing.
  [[nodiscard]] PlanSummary plan();
  std::shared_ptr<Work> prepare();
  std::shared_ptr<Work> join();
  /// Takes up work that is spread over machines, and fails rather than start it again.
  std::shared_ptr<Work> go_on();

 private:
  [[nodiscard]] const OpenInputs& inputs();
  [[nodiscard]] std::unique_ptr<CheckedJob> check(const Job& given, const Budgets& budgets);
  /// Under this engine's budgets, and any stored options that suit the job.
  [[nodiscard]] std::unique_ptr<CheckedJob> check_afresh();
  [[nodiscard]] std::unique_ptr<CheckedJob> check_tuned(const std::string& tuning,
                                                        const Budgets& budgets);
  [[nodiscard]] std::unique_ptr<EndlessJob> check_endless();
  [[nodiscard]] Basis basis_of(const CheckedJob& job, const Budgets& budgets) const;
  [[nodiscard]] Keeping keeping_for(const Basis& basis, History history) const;

  /// Leaves `journal_` null if there is none, or if the work can do without one that is in use.
  void take_journal(bool makes);
  void open_journal();
  void check_before_discarding();
  void discard();

  /// These throw Unusable, or give null where there is nothing to go on from.
  std::shared_ptr<Work> recover();
  std::shared_ptr<Work> take_up(History history, bool joins);
  void check_inputs(const Fingerprints& before);

  std::shared_ptr<Work> begin();
  std::shared_ptr<Work> begin(std::unique_ptr<CheckedJob> job);
  std::shared_ptr<Work> begin(std::unique_ptr<EndlessJob> job);
  std::shared_ptr<Runner> make_runner(const Job& job, Claims& claims);

  const Checker* checker_;
  const Job* job_;
  MeansFor means_for_;
  Runner::Means means_;
  Approach approach_;
  Site site_;
  std::optional<OpenInputs> inputs_;
  std::shared_ptr<Journal> journal_;
  bool is_displaced_ = false;  // an identical local run has the journal
  std::vector<std::string> warnings_;
  std::optional<std::stop_callback<std::function<void()>>> cancel_on_stop_;
};

}  // namespace headrace
