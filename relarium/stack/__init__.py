"""Running MariaDB, the site and the learner."""
