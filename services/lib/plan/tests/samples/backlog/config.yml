project_name: "Shelf"
statuses: ["Next", "In Progress", "Live"]
