def test_examples_run(run_guide):
    run_guide("frameworks.md")
